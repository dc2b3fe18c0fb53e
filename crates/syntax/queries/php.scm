; PHP.

(namespace_definition name: (_)? @namespace body: (_)? @members)
(namespace_use_declaration (namespace_use_clause . [(name) (qualified_name)] @name)) @import
(namespace_use_declaration (namespace_name) @name) @import
(expression_statement
  [
    (require_expression [(string) (encapsed_string)] @name)
    (require_once_expression [(string) (encapsed_string)] @name)
    (include_expression [(string) (encapsed_string)] @name)
    (include_once_expression [(string) (encapsed_string)] @name)
  ]) @import

(class_declaration name: (_) @name body: (_) @members) @class
(interface_declaration name: (_) @name body: (_) @members) @interface
(trait_declaration name: (_) @name body: (_) @members) @interface
(enum_declaration name: (_) @name body: (_) @members) @type
(enum_case name: (_) @name) @constant

(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @function
(method_declaration name: (_) @test (#match? @test "^test[A-Z_]"))
(method_declaration (attribute_list (attribute_group (attribute (name) @test))) (#eq? @test "Test"))

(const_declaration (const_element . (name) @name)) @constant
(expression_statement
  (function_call_expression
    function: (name) @_function
    arguments: (arguments . (argument [(string) (encapsed_string)] @name)))
  (#eq? @_function "define")) @constant
(property_declaration (property_element name: (variable_name (name) @name))) @variable
(method_declaration parameters: (_ (property_promotion_parameter)) @wrapped)
(formal_parameters) @members.public
(property_promotion_parameter name: (variable_name (name) @name)) @variable
(expression_statement (assignment_expression left: (variable_name (name) @name))) @variable

(_ (_) @restricted (#eq? @restricted "protected"))
(_ (_) @private (#eq? @private "private"))

; What is declared under a condition still belongs to the file.
[
  (if_statement) (else_clause) (else_if_clause) (try_statement) (compound_statement) (colon_block)
] @members
