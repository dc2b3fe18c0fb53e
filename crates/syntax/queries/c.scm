; C, and what C++ shares with it. The text has been through `respell`, so it has no
; conditionals, and function bodies are empty.

(preproc_include path: (_) @name) @import
(preproc_def name: (_) @name) @macro @public

(function_definition declarator: (_) @name) @function
(function_definition type: (_) @wrapped)
(function_definition (storage_class_specifier "static") @file_private)

(declaration (type_qualifier ["const" "constexpr"])) @constant
(declaration declarator: (_) @name) @variable
(declaration type: (_) @wrapped)
(declaration (storage_class_specifier "static") @file_private)

(field_declaration (type_qualifier "constexpr")) @constant
(field_declaration (storage_class_specifier) (type_qualifier "const")) @constant
(field_declaration declarator: (_) @name) @variable
(field_declaration type: (_) @wrapped)

; A struct that has no name of its own gives its members to the typedef.
(type_definition declarator: (_) @name) @type
(type_definition type: (_ !name body: (_) @members.public))
(type_definition type: (_ name: (_)) @wrapped)

(struct_specifier name: (_)? @name body: (_) @members.public) @type
(union_specifier name: (_)? @name body: (_) @members.public) @type
(enum_specifier name: (_)? @name body: (_) @members) @type
(enumerator name: (_) @name) @constant

(linkage_specification body: (declaration_list) @members)
(linkage_specification body: [(declaration) (function_definition)] @wrapped)

; What is wrapped around a name.
(function_declarator declarator: (_) @inner) @function
(pointer_declarator (type_qualifier "const") declarator: (_) @inner) @constant
(pointer_declarator declarator: (_) @inner) @variable
(array_declarator declarator: (_) @inner)
(init_declarator declarator: (_) @inner)
(attributed_declarator . (_) @inner)
(parenthesized_declarator (_) @inner .)
