; Swift. The text has been through `respell`, so it has no conditionals.
;
; Most patterns start with `_`. Tree-sitter checks the children of a named node against the parse
; table, which in this grammar takes up to 100 ms for one pattern.

(source_file) @members.restricted
(import_declaration (identifier) @name) @import

; An extension has no kind. Its members are as visible as it is, and so are a protocol's.
(_ declaration_kind: _ @_word name: (_) @parent body: (_) @members (#eq? @_word "extension"))
(_ declaration_kind: _ @_word name: (_) @name body: (_) @members (#eq? @_word "protocol")) @interface
(_
  declaration_kind: _ @_word name: (_) @name body: (_) @members.restricted
  (#any-of? @_word "class" "actor")) @class
(_
  declaration_kind: _ @_word name: (_) @name body: (_) @members.restricted
  (#any-of? @_word "struct" "enum")) @type

[(typealias_declaration) (associatedtype_declaration)] @type
[(function_declaration) (protocol_function_declaration)] @function
[(init_declaration) (deinit_declaration) (subscript_declaration)] @function
(macro_declaration) @macro
(_ _ @_word . _ @name (#any-of? @_word "func" "typealias" "associatedtype" "macro"))
(_ _ @name (#any-of? @name "init" "deinit" "subscript"))

(enum_entry name: (_) @name) @constant @public
(_ (_) @_word . name: (pattern) (#eq? @_word "let")) @constant
[(property_declaration) (protocol_property_declaration)] @variable
(_ name: (_ bound_identifier: (_) @name))

(_ . (_ (visibility_modifier) @public) (#any-of? @public "public" "open"))
(_ . (_ (visibility_modifier) @restricted) (#any-of? @restricted "internal" "package"))
(_ . (_ (visibility_modifier) @private) (#any-of? @private "private" "fileprivate"))

(_ . (_ (attribute) @test) (#match? @test "^@Test($|[(])"))
(_ _ @_word . _ @test (#eq? @_word "func") (#match? @test "^test[A-Z_]"))
