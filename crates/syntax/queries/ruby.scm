; Ruby. A call is written as `_` with its fields, since each pattern that names it takes 6 ms to compile.

(_
  !receiver
  method: (_) @_method
  arguments: (argument_list . (string . (string_content) @name .))
  (#any-of? @_method "require" "require_relative" "load")) @import

(class name: (_) @name body: (_)? @members.public) @class
(module name: (_) @name body: (_)? @members.public) @type
(singleton_class body: (_) @members.public)
(scope_resolution scope: (_)? @parent name: (_) @inner)

(method name: (_) @name) @function
(method name: (_) @test (#match? @test "^test_"))
(singleton_method name: (_) @name) @function @public
(alias name: (_) @name) @function

; The block of `Line = Struct.new do … end` holds the members of `Line`.
(assignment left: [(constant) (scope_resolution)] @name) @constant @public
(assignment left: (constant) right: (_ block: (_ body: (_) @members.public)))
(assignment left: (left_assignment_list (constant) @name)) @constant @public
(operator_assignment left: (constant) @name) @constant @public

; Calls that define methods.
(_
  !receiver
  method: (_) @_method
  arguments: (argument_list [(simple_symbol) (string)] @name)
  (#any-of? @_method "attr" "attr_reader")) @function
(_
  !receiver
  method: (_) @_method
  arguments: (argument_list [(simple_symbol) (string)] @name.setter)
  (#eq? @_method "attr_writer")) @function
(_
  !receiver
  method: (_) @_method
  arguments: (argument_list [(simple_symbol) (string)] @name @name.setter)
  (#eq? @_method "attr_accessor")) @function
(_
  !receiver
  method: (_) @_method
  arguments: (argument_list . [(simple_symbol) @name (string . (string_content) @name .)])
  (#any-of? @_method "alias_method" "define_method")) @function

; A word alone holds for what follows it, and a word before `def` for that method.
((identifier) @public @section (#eq? @public "public"))
((identifier) @restricted @section (#eq? @restricted "protected"))
((identifier) @private @section (#eq? @private "private"))
(_ method: (_) @public (#eq? @public "public"))
(_ method: (_) @restricted (#eq? @restricted "protected"))
(_ method: (_) @private (#any-of? @private "private" "private_class_method"))
(_ arguments: (argument_list . [(method) (singleton_method) (call)] @wrapped))

; What a condition or a block declares belongs to the class around it.
(_
  method: (_) @_method
  block: (_ body: (_) @members)
  (#not-any-of? @_method "define_method" "define_singleton_method" "lambda" "proc" "it" "test"))
[(if) (unless) (elsif) (else) (then) (case) (when) (begin) (rescue) (ensure)] @members
(if_modifier body: (_) @wrapped)
(unless_modifier body: (_) @wrapped)
