; Kotlin. A package is no parent, as in Java.

; The grammar has taken a declaration for an expression.
(source_file [(infix_expression) (prefix_expression)] @misread)

(import_list) @members
(import_header (identifier) @name (wildcard_import)? @name) @import

(class_declaration "interface") @interface
(class_declaration (enum_class_body)) @type
(class_declaration (type_identifier) @name) @class
(class_declaration [(primary_constructor) (class_body) (enum_class_body)] @members.public)
(object_declaration (type_identifier) @name (class_body)? @members.public) @class
(type_alias (type_identifier) @name) @type
(enum_entry (simple_identifier) @name (class_body)? @members) @constant

; The members of a companion without a name are called as the class's own.
(companion_object (type_identifier)? @name (class_body)? @members) @class

(function_declaration (receiver_type)? @parent (simple_identifier) @name) @function
(function_declaration (modifiers (annotation) @test) (#match? @test "^@[A-Za-z.]*Test($|[(])"))
(secondary_constructor "constructor" @name) @function

(property_declaration (modifiers (property_modifier))) @constant
(property_declaration (receiver_type)? @parent (variable_declaration (simple_identifier) @name)) @variable
(class_parameter (binding_pattern_kind) . (simple_identifier) @name) @variable

(_ . (_ (visibility_modifier) @restricted) (#any-of? @restricted "protected" "internal"))
(_ . (_ (visibility_modifier) @private) (#eq? @private "private"))
