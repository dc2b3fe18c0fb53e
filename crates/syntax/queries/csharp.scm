; C#. The text has been through `respell`, so it has no conditionals.

(compilation_unit) @members.restricted
(using_directive (_) @name .) @import
(namespace_declaration name: (_) @namespace body: (_) @members)
(file_scoped_namespace_declaration name: (_) @namespace) @members

(class_declaration name: (_) @name body: (_)? @members.private) @class
(struct_declaration name: (_) @name body: (_)? @members.private) @type
(record_declaration name: (_) @name body: (_)? @members.private) @type
(record_declaration (parameter_list) @members.public)
(parameter name: (_) @name) @variable
(interface_declaration name: (_) @name body: (_)? @members.public) @interface
(enum_declaration name: (_) @name body: (_)? @members.public) @type
(enum_member_declaration name: (_) @name) @constant
(delegate_declaration name: (_) @name) @type

(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(destructor_declaration "~" @name name: (_) @name) @function
(operator_declaration "operator" @name operator: _ @name) @function
(conversion_operator_declaration "operator" @name type: (_) @name) @function
(indexer_declaration "this" @name) @function
(global_statement (local_function_statement name: (_) @name)) @function

(field_declaration (modifier) @_word (#eq? @_word "const")) @constant
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @variable
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @variable
(event_declaration name: (_) @name) @variable
(property_declaration name: (_) @name) @variable

(_ (_) @public (#eq? @public "public"))
(_ (_) @restricted (#any-of? @restricted "protected" "internal"))
(_ (_) @private (#eq? @private "private"))

(method_declaration
  (attribute_list (attribute name: (_) @test))
  (#any-of? @test "Fact" "Theory" "Test" "TestCase" "TestCaseSource" "TestMethod"))
