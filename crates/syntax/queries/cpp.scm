; What C++ adds to c.scm, which follows this file.

(namespace_definition name: (_) @namespace body: (_) @members)
(namespace_definition !name body: (_) @members.private)

(class_specifier name: (_)? @name body: (_) @members.private) @class
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @interface

(template_declaration (_) @wrapped .)
(friend_declaration (function_definition) @wrapped)

(access_specifier "public" @public) @section
(access_specifier "protected" @restricted) @section
(access_specifier "private" @private) @section

; GoogleTest makes `TEST(Suite, Name)` a method of its suite.
(function_definition
  declarator: (function_declarator
    declarator: (_) @_macro
    parameters: (parameter_list . (_) @parent . (_) @name .))
  (#any-of? @_macro "TEST" "TEST_F" "TEST_P" "TYPED_TEST" "TYPED_TEST_P")) @function @test

; What is wrapped around a name.
(qualified_identifier scope: (_)? @parent name: (_) @inner)
(reference_declarator (_) @inner)
(template_type name: (_) @inner)
(template_function name: (_) @inner)
(template_method name: (_) @inner)
(operator_cast "operator" @inner type: (_) @inner) @function
