# The Catnip modules in one file. Dataclasses and isinstance stand in for unions and match.
import sys
from dataclasses import dataclass, field
from enum import Enum

# Syntax


class CompileError(Exception):
    def __init__(self, line, message):
        super().__init__(f"line {line}: {message}")


class Type(Enum):
    INTEGER = "int"
    BOOLEAN = "bool"
    ARRAY = "array"


TYPE_NAMES = {"int": Type.INTEGER, "bool": Type.BOOLEAN, "array": Type.ARRAY}


@dataclass
class Symbol:
    number: int
    type: Type
    mutable: bool


@dataclass
class Name:
    text: str
    line: int
    symbol: Symbol = None


class Expr:
    pass


@dataclass
class Number(Expr):
    value: int


@dataclass
class Truth(Expr):
    value: bool


@dataclass
class Variable(Expr):
    name: Name


@dataclass
class Index(Expr):
    name: Name
    index: Expr


@dataclass
class NewArray(Expr):
    length: Expr


@dataclass
class Unary(Expr):
    operator: str
    operand: Expr


@dataclass
class Binary(Expr):
    operator: str
    left: Expr
    right: Expr


@dataclass
class Logical(Expr):
    operator: str
    left: Expr
    right: Expr


@dataclass
class CallExpr(Expr):
    name: Name
    arguments: list


@dataclass
class Stmt:
    line: int


@dataclass
class Declare(Stmt):
    name: Name
    type: Type
    value: Expr


@dataclass
class Assign(Stmt):
    name: Name
    value: Expr


@dataclass
class StoreStmt(Stmt):
    name: Name
    index: Expr
    value: Expr


@dataclass
class If(Stmt):
    condition: Expr
    body: list
    otherwise: list


@dataclass
class While(Stmt):
    condition: Expr
    body: list


@dataclass
class For(Stmt):
    name: Name
    start: Expr
    stop: Expr
    body: list


class Break(Stmt):
    pass


class Continue(Stmt):
    pass


@dataclass
class PrintStmt(Stmt):
    value: Expr


@dataclass
class ReturnStmt(Stmt):
    value: Expr


@dataclass
class Parameter:
    name: Name
    type: Type


@dataclass
class Function:
    name: Name
    parameters: list
    result: Type
    body: list


# Generator


class Random:
    def __init__(self, seed):
        self.seed = seed

    def below(self, limit):
        self.seed = self.seed * 48271 % 2147483647
        return self.seed % limit

    def chance(self, percent):
        return self.below(100) < percent

    def pick(self, items):
        return items[self.below(len(items))]


@dataclass
class Local:
    name: str
    type: str
    writable: bool


@dataclass
class Callee:
    name: str
    types: list
    cost: int


STEMS = ["count", "total", "index", "limit", "delta", "value", "width", "carry"]
ARITHMETIC = ["+", "+", "-", "-", "*", "/", "%"]
RELATIONS = ["<", "<=", ">", ">=", "==", "!="]
MISTAKES = ["print missing;", "print 1 + true;", "print (2;", "print nowhere(1);", "print 3 $ 4;", "if 1 { print 1; }"]
CALL_BUDGET = 1500


class Writer:
    def __init__(self, random):
        self.random = random
        self.lines = []
        self.callees = []
        self.visible = []
        self.indent = 0
        self.serial = 0
        self.loops = 0
        self.weight = 1
        self.cost = 0

    def line(self, text):
        self.lines.append("    " * self.indent + text)

    def fresh(self):
        self.serial += 1
        return f"{self.random.pick(STEMS)}_{self.serial}"

    def variables(self, type):
        return [local for local in self.visible if local.type == type]

    def atom(self):
        if self.random.chance(35):
            return str(self.random.below(50))
        return self.random.pick(self.variables("int")).name

    def call(self, depth):
        affordable = [callee for callee in self.callees if self.cost + callee.cost * self.weight <= CALL_BUDGET]
        if not affordable:
            return self.atom()
        callee = self.random.pick(affordable)
        self.cost += callee.cost * self.weight
        arguments = [self.value(type, depth - 1) for type in callee.types]
        return f"{callee.name}({', '.join(arguments)})"

    def number(self, depth):
        if depth <= 0:
            return self.atom()
        roll = self.random.below(100)
        if roll < 15:
            return self.atom()
        if roll < 20:
            return f"-{self.atom()}"
        if roll < 30:
            return self.call(depth)
        if roll < 42:
            arrays = self.variables("array")
            if arrays:
                return f"{self.random.pick(arrays).name}[{self.number(depth - 1)}]"
        text = f"{self.number(depth - 1)} {self.random.pick(ARITHMETIC)} {self.number(depth - 1)}"
        return f"({text})" if self.random.chance(40) else text

    def condition(self, depth):
        roll = self.random.below(100)
        if depth > 0 and roll < 25:
            return f"{self.condition(depth - 1)} {self.random.pick(['&&', '||'])} {self.condition(depth - 1)}"
        if depth > 0 and roll < 32:
            return f"!({self.condition(depth - 1)})"
        if roll < 36:
            return self.random.pick(["true", "false"])
        if roll < 50:
            flags = self.variables("bool")
            if flags:
                return self.random.pick(flags).name
        return f"{self.number(1)} {self.random.pick(RELATIONS)} {self.number(1)}"

    def value(self, type, depth):
        if type == "int":
            return self.number(depth)
        if type == "bool":
            return self.condition(depth)
        arrays = self.variables("array")
        if arrays and self.random.chance(70):
            return self.random.pick(arrays).name
        return f"array({4 + self.random.below(12)})"

    def any_type(self):
        return self.random.pick(["int", "int", "int", "int", "bool", "array"])

    def declaration(self):
        type = self.any_type()
        name = self.fresh()
        self.line(f"var {name}: {type} = {self.value(type, self.random.below(3))};")
        self.visible.append(Local(name, type, True))

    def assignment(self):
        target = self.random.pick([local for local in self.visible if local.writable])
        if target.type == "array":
            self.line(f"{target.name}[{self.number(1)}] = {self.number(2)};")
        else:
            self.line(f"{target.name} = {self.value(target.type, 2)};")

    def block(self, depth):
        mark = len(self.visible)
        self.indent += 1
        for _ in range(1 + self.random.below(4)):
            self.statement(depth)
        self.indent -= 1
        self.visible = self.visible[:mark]

    def branch(self, depth):
        self.line(f"if {self.condition(2)} {{")
        self.block(depth - 1)
        if self.random.chance(20):
            self.line(f"}} else if {self.condition(1)} {{")
            self.block(depth - 1)
        if self.random.chance(40):
            self.line("} else {")
            self.block(depth - 1)
        self.line("}")

    def loop(self, depth):
        trips = 2 + self.random.below(9)
        counter = self.fresh()
        if self.random.chance(65):
            self.line(f"for {counter} = 0 to {trips} {{")
        else:
            self.line(f"var {counter}: int = {trips};")
            self.line(f"while {counter} > 0 {{")
            self.line(f"    {counter} = {counter} - 1;")
        self.visible.append(Local(counter, "int", False))
        self.loops += 1
        self.weight *= trips
        self.block(depth - 1)
        self.weight //= trips
        self.loops -= 1
        self.visible.pop()
        self.line("}")

    def early_exit(self):
        action = self.random.pick(["break", "continue"]) if self.loops > 0 else f"return {self.number(1)}"
        self.line(f"if {self.condition(0)} {{ {action}; }}")

    def statement(self, depth):
        self.cost += self.weight
        roll = self.random.below(100)
        if roll < 22:
            self.declaration()
        elif roll < 36 and depth > 0:
            self.branch(depth)
        elif roll < 50 and depth > 0:
            self.loop(depth)
        elif roll < 86:
            self.assignment()
        elif roll < 89:
            self.early_exit()
        elif roll < 92:
            self.line(f"# Step {self.serial} of the computation.")
        elif self.random.below(300) == 0:
            self.line(self.random.pick(MISTAKES))
        else:
            self.line(f"print {self.number(2)};")

    def function(self, name, types):
        self.visible = []
        self.serial = 0
        self.cost = 1
        parameters = []
        for type in types:
            parameter = self.fresh()
            self.visible.append(Local(parameter, type, True))
            parameters.append(f"{parameter}: {type}")
        self.line(f"fn {name}({', '.join(parameters)}): int {{")
        self.indent = 1
        for _ in range(2):
            self.declaration()
        for _ in range(3 + self.random.below(6)):
            self.statement(3)
        self.line(f"return {self.call(2)} + {self.number(2)};")
        self.indent = 0
        self.line("}")
        self.callees.append(Callee(name, types, self.cost))


def generate_program(random):
    writer = Writer(random)
    for number in range(2 + random.below(5)):
        types = ["int"] + [writer.any_type() for _ in range(random.below(4))]
        writer.function(f"f{number}", types)
    writer.function("main", ["int"])
    return "\n".join(writer.lines)


# Lexer

Kind = Enum("Kind", "NUMBER NAME KEYWORD SYMBOL END")


@dataclass
class Token:
    kind: Kind
    text: str
    line: int


KEYWORDS = {
    "fn", "var", "if", "else", "while", "for", "to", "break", "continue", "print", "return",
    "true", "false", "int", "bool", "array",
}  # fmt: skip
DOUBLE_SYMBOLS = {"<=", ">=", "==", "!=", "&&", "||"}
SINGLE_SYMBOLS = "+-*/%<>=!(){}[],:;"


def is_word_character(char):
    return char.isalnum() or char == "_"


def tokenize(source):
    tokens = []
    line = 1
    position = 0
    while position < len(source):
        char = source[position]
        start = position
        if char == "\n":
            line += 1
            position += 1
        elif char == " ":
            position += 1
        elif char == "#":
            while position < len(source) and source[position] != "\n":
                position += 1
        elif char.isdigit():
            while position < len(source) and source[position].isdigit():
                position += 1
            tokens.append(Token(Kind.NUMBER, source[start:position], line))
        elif is_word_character(char):
            while position < len(source) and is_word_character(source[position]):
                position += 1
            word = source[start:position]
            tokens.append(Token(Kind.KEYWORD if word in KEYWORDS else Kind.NAME, word, line))
        elif source[start : start + 2] in DOUBLE_SYMBOLS:
            position += 2
            tokens.append(Token(Kind.SYMBOL, source[start:position], line))
        elif char in SINGLE_SYMBOLS:
            position += 1
            tokens.append(Token(Kind.SYMBOL, char, line))
        else:
            raise CompileError(line, f"unexpected character {char}")
    tokens.append(Token(Kind.END, "the end", line))
    return tokens


# Parser

PRECEDENCE = {
    "||": 1, "&&": 2, "==": 3, "!=": 3, "<": 4, "<=": 4, ">": 4, ">=": 4, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6,
}  # fmt: skip


class Parser:
    def __init__(self, tokens):
        self.tokens = tokens
        self.position = 0

    def peek(self):
        return self.tokens[self.position]

    def advance(self):
        token = self.peek()
        self.position += 1
        return token

    def accept(self, text):
        if self.peek().text != text:
            return False
        self.advance()
        return True

    def expected(self, what):
        raise CompileError(self.peek().line, f"expected {what}, found {self.peek().text}")

    def expect(self, text):
        if not self.accept(text):
            self.expected(text)

    def name(self):
        if self.peek().kind != Kind.NAME:
            self.expected("a name")
        token = self.advance()
        return Name(token.text, token.line)

    def annotation(self):
        self.expect(":")
        if self.peek().text not in TYPE_NAMES:
            self.expected("a type")
        return TYPE_NAMES[self.advance().text]

    def separated(self, parse_item):
        items = []
        while not self.accept(")"):
            if items:
                self.expect(",")
            items.append(parse_item())
        return items

    def expression_before(self, closer):
        value = self.expression()
        self.expect(closer)
        return value

    def primary(self):
        if self.peek().kind == Kind.NUMBER:
            return Number(int(self.advance().text))
        if self.accept("true"):
            return Truth(True)
        if self.accept("false"):
            return Truth(False)
        if self.accept("("):
            return self.expression_before(")")
        if self.accept("array"):
            self.expect("(")
            return NewArray(self.expression_before(")"))
        name = self.name()
        if self.accept("("):
            return CallExpr(name, self.separated(self.expression))
        if self.accept("["):
            return Index(name, self.expression_before("]"))
        return Variable(name)

    def unary(self):
        if self.peek().text in ("-", "!"):
            operator = self.advance().text
            return Unary(operator, self.unary())
        return self.primary()

    def expression(self, minimum=1):
        left = self.unary()
        while PRECEDENCE.get(self.peek().text, 0) >= minimum:
            operator = self.advance().text
            right = self.expression(PRECEDENCE[operator] + 1)
            if operator in ("&&", "||"):
                left = Logical(operator, left, right)
            else:
                left = Binary(operator, left, right)
        return left

    def block(self):
        self.expect("{")
        statements = []
        while not self.accept("}"):
            statements.append(self.statement())
        return statements

    def conditional(self, line):
        condition = self.expression()
        body = self.block()
        otherwise = []
        if self.accept("else"):
            otherwise = [self.statement()] if self.peek().text == "if" else self.block()
        return If(line, condition, body, otherwise)

    def assignment(self, line):
        name = self.name()
        if self.accept("["):
            index = self.expression_before("]")
            self.expect("=")
            return StoreStmt(line, name, index, self.expression_before(";"))
        self.expect("=")
        return Assign(line, name, self.expression_before(";"))

    def statement(self):
        line = self.peek().line
        if self.peek().kind != Kind.KEYWORD:
            return self.assignment(line)
        keyword = self.advance().text
        if keyword == "var":
            name = self.name()
            type = self.annotation()
            self.expect("=")
            return Declare(line, name, type, self.expression_before(";"))
        if keyword == "if":
            return self.conditional(line)
        if keyword == "while":
            return While(line, self.expression(), self.block())
        if keyword == "for":
            name = self.name()
            self.expect("=")
            return For(line, name, self.expression_before("to"), self.expression(), self.block())
        if keyword == "break":
            self.expect(";")
            return Break(line)
        if keyword == "continue":
            self.expect(";")
            return Continue(line)
        if keyword == "print":
            return PrintStmt(line, self.expression_before(";"))
        if keyword == "return":
            return ReturnStmt(line, self.expression_before(";"))
        raise CompileError(line, f"a statement cannot start with {keyword}")

    def function(self):
        self.expect("fn")
        name = self.name()
        self.expect("(")
        parameters = self.separated(lambda: Parameter(self.name(), self.annotation()))
        return Function(name, parameters, self.annotation(), self.block())


def parse_program(tokens):
    parser = Parser(tokens)
    functions = []
    while parser.peek().kind != Kind.END:
        functions.append(parser.function())
    return functions


# Checker

ORDERINGS = {"<", "<=", ">", ">="}


class Scope:
    def __init__(self, parent):
        self.parent = parent
        self.symbols = {}

    def find(self, text):
        if text in self.symbols:
            return self.symbols[text]
        return None if self.parent is None else self.parent.find(text)


class Checker:
    def __init__(self, functions, result):
        self.functions = functions
        self.result = result
        self.scope = Scope(None)
        self.declared = 0
        self.loops = 0

    def declare(self, name, type, mutable):
        if name.text in self.scope.symbols:
            raise CompileError(name.line, f"{name.text} is declared twice")
        name.symbol = Symbol(self.declared, type, mutable)
        self.scope.symbols[name.text] = name.symbol
        self.declared += 1

    def resolve(self, name):
        name.symbol = self.scope.find(name.text)
        if name.symbol is None:
            raise CompileError(name.line, f"unknown variable {name.text}")
        return name.symbol

    def require(self, expr, wanted, line):
        found = self.type_of(expr, line)
        if found != wanted:
            raise CompileError(line, f"expected {wanted.value}, found {found.value}")

    def element(self, name, index, line):
        if self.resolve(name).type != Type.ARRAY:
            raise CompileError(line, f"{name.text} is not an array")
        self.require(index, Type.INTEGER, line)

    def call(self, name, arguments, line):
        callee = self.functions.get(name.text)
        if callee is None:
            raise CompileError(line, f"unknown function {name.text}")
        if len(arguments) != len(callee.parameters):
            raise CompileError(line, f"{name.text} takes {len(callee.parameters)} arguments")
        for argument, parameter in zip(arguments, callee.parameters):
            self.require(argument, parameter.type, line)
        return callee.result

    def type_of(self, expr, line):
        if isinstance(expr, Number):
            return Type.INTEGER
        if isinstance(expr, Truth):
            return Type.BOOLEAN
        if isinstance(expr, Variable):
            return self.resolve(expr.name).type
        if isinstance(expr, Index):
            self.element(expr.name, expr.index, line)
            return Type.INTEGER
        if isinstance(expr, NewArray):
            self.require(expr.length, Type.INTEGER, line)
            return Type.ARRAY
        if isinstance(expr, Unary):
            type = Type.BOOLEAN if expr.operator == "!" else Type.INTEGER
            self.require(expr.operand, type, line)
            return type
        if isinstance(expr, Binary) and expr.operator in ("==", "!="):
            type = self.type_of(expr.left, line)
            if type == Type.ARRAY:
                raise CompileError(line, "arrays cannot be compared")
            self.require(expr.right, type, line)
            return Type.BOOLEAN
        if isinstance(expr, Binary):
            self.require(expr.left, Type.INTEGER, line)
            self.require(expr.right, Type.INTEGER, line)
            return Type.BOOLEAN if expr.operator in ORDERINGS else Type.INTEGER
        if isinstance(expr, Logical):
            self.require(expr.left, Type.BOOLEAN, line)
            self.require(expr.right, Type.BOOLEAN, line)
            return Type.BOOLEAN
        return self.call(expr.name, expr.arguments, line)

    def block(self, statements):
        self.scope = Scope(self.scope)
        for statement in statements:
            self.statement(statement)
        self.scope = self.scope.parent

    def loop_body(self, statements):
        self.loops += 1
        self.block(statements)
        self.loops -= 1

    def statement(self, statement):
        line = statement.line
        if isinstance(statement, Declare):
            self.require(statement.value, statement.type, line)
            self.declare(statement.name, statement.type, True)
        elif isinstance(statement, Assign):
            symbol = self.resolve(statement.name)
            if not symbol.mutable:
                raise CompileError(line, f"{statement.name.text} cannot be assigned")
            self.require(statement.value, symbol.type, line)
        elif isinstance(statement, StoreStmt):
            self.element(statement.name, statement.index, line)
            self.require(statement.value, Type.INTEGER, line)
        elif isinstance(statement, If):
            self.require(statement.condition, Type.BOOLEAN, line)
            self.block(statement.body)
            self.block(statement.otherwise)
        elif isinstance(statement, While):
            self.require(statement.condition, Type.BOOLEAN, line)
            self.loop_body(statement.body)
        elif isinstance(statement, For):
            self.require(statement.start, Type.INTEGER, line)
            self.require(statement.stop, Type.INTEGER, line)
            self.scope = Scope(self.scope)
            self.declare(statement.name, Type.INTEGER, False)
            self.loop_body(statement.body)
            self.scope = self.scope.parent
        elif isinstance(statement, (Break, Continue)):
            if self.loops == 0:
                raise CompileError(line, "not in a loop")
        elif isinstance(statement, PrintStmt):
            self.require(statement.value, Type.INTEGER, line)
        else:
            self.require(statement.value, self.result, line)


def always_returns(statements):
    for statement in statements:
        if isinstance(statement, ReturnStmt):
            return True
        if isinstance(statement, If) and always_returns(statement.body) and always_returns(statement.otherwise):
            return True
    return False


def check_program(functions):
    by_name = {}
    for function in functions:
        name = function.name
        if name.text in by_name:
            raise CompileError(name.line, f"{name.text} is defined twice")
        by_name[name.text] = function
    for function in functions:
        checker = Checker(by_name, function.result)
        for parameter in function.parameters:
            checker.declare(parameter.name, parameter.type, True)
        checker.block(function.body)
        if not always_returns(function.body):
            raise CompileError(function.name.line, f"{function.name.text} may not return")


# Three-address code


class Operand:
    pass


@dataclass
class Const(Operand):
    value: int

    def __str__(self):
        return str(self.value)


@dataclass
class Temp(Operand):
    number: int

    def __str__(self):
        return f"t{self.number}"


@dataclass
class Register(Operand):
    number: int

    def __str__(self):
        return f"r{self.number}"


@dataclass
class Slot(Operand):
    number: int

    def __str__(self):
        return f"[{self.number}]"


@dataclass
class Move:
    dest: Operand
    source: Operand


@dataclass
class Compute:
    dest: Operand
    operator: str
    left: Operand
    right: Operand


@dataclass
class Allocate:
    dest: Operand
    source: Operand


@dataclass
class Load:
    dest: Operand
    array: Operand
    index: Operand


@dataclass
class Store:
    array: Operand
    index: Operand
    source: Operand


@dataclass
class Call:
    dest: Operand
    callee: str
    arguments: list


@dataclass
class Print:
    source: Operand


@dataclass
class Jump:
    target: int


@dataclass
class Branch:
    source: Operand
    yes: int
    no: int


@dataclass
class Return:
    source: Operand


def wrap(value):
    return (value + 8388608) % 16777216 - 8388608


def evaluate(operator, a, b):
    if operator == "+":
        return wrap(a + b)
    if operator == "-":
        return wrap(a - b)
    if operator == "*":
        return wrap(a * b)
    if operator == "/":
        return 0 if b == 0 else wrap(a // b)
    if operator == "%":
        return 0 if b == 0 else a % b
    if operator == "<":
        return int(a < b)
    if operator == "<=":
        return int(a <= b)
    if operator == ">":
        return int(a > b)
    if operator == ">=":
        return int(a >= b)
    if operator == "==":
        return int(a == b)
    return int(a != b)


def destination(instr):
    return instr.dest if isinstance(instr, (Move, Compute, Allocate, Load, Call)) else None


def operands(instr):
    if isinstance(instr, Compute):
        return [instr.left, instr.right]
    if isinstance(instr, Load):
        return [instr.array, instr.index]
    if isinstance(instr, Store):
        return [instr.array, instr.index, instr.source]
    if isinstance(instr, Call):
        return instr.arguments
    if isinstance(instr, Jump):
        return []
    return [instr.source]


def temps_read(instr):
    return [operand.number for operand in operands(instr) if isinstance(operand, Temp)]


def rewrite(instr, on_read, on_write):
    if isinstance(instr, Move):
        return Move(on_write(instr.dest), on_read(instr.source))
    if isinstance(instr, Compute):
        return Compute(on_write(instr.dest), instr.operator, on_read(instr.left), on_read(instr.right))
    if isinstance(instr, Allocate):
        return Allocate(on_write(instr.dest), on_read(instr.source))
    if isinstance(instr, Load):
        return Load(on_write(instr.dest), on_read(instr.array), on_read(instr.index))
    if isinstance(instr, Store):
        return Store(on_read(instr.array), on_read(instr.index), on_read(instr.source))
    if isinstance(instr, Call):
        return Call(on_write(instr.dest), instr.callee, [on_read(argument) for argument in instr.arguments])
    if isinstance(instr, Print):
        return Print(on_read(instr.source))
    if isinstance(instr, Jump):
        return instr
    if isinstance(instr, Branch):
        return Branch(on_read(instr.source), instr.yes, instr.no)
    return Return(on_read(instr.source))


def targets(instr):
    if isinstance(instr, Jump):
        return [instr.target]
    if isinstance(instr, Branch):
        return [instr.yes, instr.no]
    return []


def show_instr(instr):
    if isinstance(instr, Move):
        return f"{instr.dest} = {instr.source}"
    if isinstance(instr, Compute):
        return f"{instr.dest} = {instr.left} {instr.operator} {instr.right}"
    if isinstance(instr, Allocate):
        return f"{instr.dest} = array {instr.source}"
    if isinstance(instr, Load):
        return f"{instr.dest} = load {instr.array}, {instr.index}"
    if isinstance(instr, Store):
        return f"store {instr.array}, {instr.index}, {instr.source}"
    if isinstance(instr, Call):
        return f"{instr.dest} = {instr.callee}({', '.join(map(str, instr.arguments))})"
    if isinstance(instr, Print):
        return f"print {instr.source}"
    if isinstance(instr, Jump):
        return f"jump L{instr.target}"
    if isinstance(instr, Branch):
        return f"branch {instr.source}, L{instr.yes}, L{instr.no}"
    return f"return {instr.source}"


@dataclass
class Block:
    label: int
    depth: int
    code: list

    def successors(self):
        return targets(self.code[-1])


@dataclass
class Routine:
    name: str
    parameters: list
    blocks: dict
    slots: int = 0

    def size(self):
        return sum(len(block.code) for block in self.blocks.values())

    def listing(self):
        lines = [f"{self.name}:"]
        for block in self.blocks.values():
            lines.append(f"L{block.label}:")
            for instr in block.code:
                lines.append("  " + show_instr(instr))
        return "\n".join(lines)


# Lowering


@dataclass
class Loop:
    again: Block
    done: Block


class Builder:
    def __init__(self):
        self.blocks = {}
        self.variables = {}
        self.loops = []
        self.temps = 0
        self.current = self.new_block()

    def new_block(self):
        block = Block(len(self.blocks), len(self.loops), [])
        self.blocks[block.label] = block
        return block

    def new_temp(self):
        self.temps += 1
        return Temp(self.temps - 1)

    def variable(self, name):
        number = name.symbol.number
        if number not in self.variables:
            self.variables[number] = self.new_temp()
        return self.variables[number]

    def emit(self, instr):
        self.current.code.append(instr)

    def finish(self, instr, following):
        self.emit(instr)
        self.current = following

    def compute(self, operator, left, right):
        dest = self.new_temp()
        self.emit(Compute(dest, operator, left, right))
        return dest

    def short_circuit(self, operator, left, right):
        dest = self.new_temp()
        self.emit(Move(dest, self.expression(left)))
        rest = self.new_block()
        done = self.new_block()
        if operator == "&&":
            self.finish(Branch(dest, rest.label, done.label), rest)
        else:
            self.finish(Branch(dest, done.label, rest.label), rest)
        self.emit(Move(dest, self.expression(right)))
        self.finish(Jump(done.label), done)
        return dest

    def expression(self, expr):
        if isinstance(expr, Number):
            return Const(expr.value)
        if isinstance(expr, Truth):
            return Const(int(expr.value))
        if isinstance(expr, Variable):
            return self.variable(expr.name)
        if isinstance(expr, Index):
            dest = self.new_temp()
            self.emit(Load(dest, self.variable(expr.name), self.expression(expr.index)))
            return dest
        if isinstance(expr, NewArray):
            dest = self.new_temp()
            self.emit(Allocate(dest, self.expression(expr.length)))
            return dest
        if isinstance(expr, Unary):
            return self.compute("==" if expr.operator == "!" else "-", Const(0), self.expression(expr.operand))
        if isinstance(expr, Binary):
            return self.compute(expr.operator, self.expression(expr.left), self.expression(expr.right))
        if isinstance(expr, Logical):
            return self.short_circuit(expr.operator, expr.left, expr.right)
        values = [self.expression(argument) for argument in expr.arguments]
        dest = self.new_temp()
        self.emit(Call(dest, expr.name.text, values))
        return dest

    def conditional(self, condition, body, otherwise):
        test = self.expression(condition)
        yes = self.new_block()
        no = self.new_block()
        done = self.new_block()
        self.finish(Branch(test, yes.label, no.label), yes)
        self.statements(body)
        self.finish(Jump(done.label), no)
        self.statements(otherwise)
        self.finish(Jump(done.label), done)

    def loop(self, test, body, step):
        loop = Loop(None, self.new_block())
        self.loops.append(loop)
        head = self.new_block()
        first = self.new_block()
        loop.again = self.new_block()
        self.finish(Jump(head.label), head)
        self.finish(Branch(test(), first.label, loop.done.label), first)
        self.statements(body)
        self.finish(Jump(loop.again.label), loop.again)
        step()
        self.finish(Jump(head.label), loop.done)
        self.loops.pop()

    def counted_loop(self, name, start, stop, body):
        counter = self.variable(name)
        limit = self.new_temp()
        self.emit(Move(counter, self.expression(start)))
        self.emit(Move(limit, self.expression(stop)))
        self.loop(
            lambda: self.compute("<", counter, limit),
            body,
            lambda: self.emit(Compute(counter, "+", counter, Const(1))),
        )

    def statement(self, stmt):
        if isinstance(stmt, (Declare, Assign)):
            self.emit(Move(self.variable(stmt.name), self.expression(stmt.value)))
        elif isinstance(stmt, StoreStmt):
            self.emit(Store(self.variable(stmt.name), self.expression(stmt.index), self.expression(stmt.value)))
        elif isinstance(stmt, If):
            self.conditional(stmt.condition, stmt.body, stmt.otherwise)
        elif isinstance(stmt, While):
            self.loop(lambda: self.expression(stmt.condition), stmt.body, lambda: None)
        elif isinstance(stmt, For):
            self.counted_loop(stmt.name, stmt.start, stmt.stop, stmt.body)
        elif isinstance(stmt, Break):
            self.finish(Jump(self.loops[-1].done.label), self.new_block())
        elif isinstance(stmt, Continue):
            self.finish(Jump(self.loops[-1].again.label), self.new_block())
        elif isinstance(stmt, PrintStmt):
            self.emit(Print(self.expression(stmt.value)))
        else:
            self.finish(Return(self.expression(stmt.value)), self.new_block())

    def statements(self, statements):
        for statement in statements:
            self.statement(statement)


def lower_function(function):
    builder = Builder()
    parameters = [builder.variable(parameter.name) for parameter in function.parameters]
    builder.statements(function.body)
    builder.emit(Return(Const(0)))
    return Routine(function.name.text, parameters, builder.blocks)


# Constant propagation


def constant_of(operand):
    return operand.value if isinstance(operand, Const) else None


def substitute(operand, facts):
    if isinstance(operand, Temp) and operand.number in facts:
        return Const(facts[operand.number])
    return operand


def fold_instr(instr):
    if isinstance(instr, Compute):
        a, operator, b = constant_of(instr.left), instr.operator, constant_of(instr.right)
        if a is not None and b is not None:
            return Move(instr.dest, Const(evaluate(operator, a, b)))
        if operator == "*" and (a == 0 or b == 0):
            return Move(instr.dest, Const(0))
        if (a == 0 and operator == "+") or (a == 1 and operator == "*"):
            return Move(instr.dest, instr.right)
        if (b == 0 and operator in ("+", "-")) or (b == 1 and operator in ("*", "/")):
            return Move(instr.dest, instr.left)
    elif isinstance(instr, Branch):
        test = constant_of(instr.source)
        if test is not None:
            return Jump(instr.yes if test else instr.no)
    return instr


def fold_block(block, facts):
    code = []
    for original in block.code:
        instr = fold_instr(rewrite(original, lambda operand: substitute(operand, facts), lambda dest: dest))
        code.append(instr)
        if isinstance(instr, Move) and isinstance(instr.source, Const):
            facts[instr.dest.number] = instr.source.value
        else:
            dest = destination(instr)
            if dest is not None:
                facts.pop(dest.number, None)
    return code


def common_facts(ours, theirs):
    return {number: value for number, value in ours.items() if theirs.get(number) == value}


def propagate_constants(routine):
    on_entry = {0: {}}
    pending = [0]
    while pending:
        label = pending.pop(0)
        facts = on_entry[label].copy()
        code = fold_block(routine.blocks[label], facts)
        for target in targets(code[-1]):
            before = on_entry.get(target)
            after = facts if before is None else common_facts(before, facts)
            if before is None or len(after) < len(before):
                on_entry[target] = after
                if target not in pending:
                    pending.append(target)
    for label, known in on_entry.items():
        block = routine.blocks[label]
        block.code = fold_block(block, known.copy())


# Cleanup


def final_target(routine, label):
    seen = set()
    while label not in seen:
        seen.add(label)
        first = routine.blocks[label].code[0]
        if not isinstance(first, Jump):
            break
        label = first.target
    return label


def thread_jumps(routine):
    for block in routine.blocks.values():
        last = block.code[-1]
        if isinstance(last, Jump):
            block.code[-1] = Jump(final_target(routine, last.target))
        elif isinstance(last, Branch):
            yes = final_target(routine, last.yes)
            no = final_target(routine, last.no)
            block.code[-1] = Jump(yes) if yes == no else Branch(last.source, yes, no)


def order_blocks(routine):
    seen = set()
    postorder = []

    def visit(block):
        seen.add(block.label)
        for label in block.successors():
            if label not in seen:
                visit(routine.blocks[label])
        postorder.append(block)

    visit(routine.blocks[0])
    routine.blocks = {block.label: block for block in reversed(postorder)}


def join_blocks(routine):
    entries = {}
    for block in routine.blocks.values():
        for label in block.successors():
            entries[label] = entries.get(label, 0) + 1
    for block in list(routine.blocks.values()):
        while block.label in routine.blocks:
            last = block.code[-1]
            if not isinstance(last, Jump) or entries[last.target] != 1:
                break
            block.code.pop()
            block.code.extend(routine.blocks.pop(last.target).code)


def simplify_graph(routine):
    thread_jumps(routine)
    order_blocks(routine)
    join_blocks(routine)


# Liveness


@dataclass
class Flow:
    used: set
    defined: set
    live_in: set
    live_out: set


def summarize_block(block):
    used = set()
    defined = set()
    for instr in block.code:
        for number in temps_read(instr):
            if number not in defined:
                used.add(number)
        dest = destination(instr)
        if dest is not None:
            defined.add(dest.number)
    return Flow(used, defined, set(), set())


def analyze_liveness(routine):
    flows = {label: summarize_block(block) for label, block in routine.blocks.items()}
    backwards = list(reversed(routine.blocks.values()))
    changed = True
    while changed:
        changed = False
        for block in backwards:
            flow = flows[block.label]
            for successor in block.successors():
                flow.live_out.update(flows[successor].live_in)
            live_in = flow.used | (flow.live_out - flow.defined)
            if len(live_in) != len(flow.live_in):
                flow.live_in = live_in
                changed = True
    return flows


def sweep_block(block, live):
    kept = []
    for instr in reversed(block.code):
        dest = destination(instr)
        if dest is not None:
            if dest.number not in live and not isinstance(instr, Call):
                continue
            live.discard(dest.number)
        live.update(temps_read(instr))
        kept.append(instr)
    kept.reverse()
    removed = len(kept) < len(block.code)
    block.code = kept
    return removed


def remove_dead_code(routine):
    changed = True
    while changed:
        changed = False
        flows = analyze_liveness(routine)
        for label, block in routine.blocks.items():
            if sweep_block(block, flows[label].live_out):
                changed = True


# Register allocation


@dataclass
class Vertex:
    number: int
    neighbours: set = field(default_factory=set)
    partners: list = field(default_factory=list)
    cost: int = 0


class Interference:
    def __init__(self):
        self.vertices = {}

    def vertex(self, number):
        if number not in self.vertices:
            self.vertices[number] = Vertex(number)
        return self.vertices[number]

    def connect(self, a, b):
        if a != b:
            self.vertex(a).neighbours.add(b)
            self.vertex(b).neighbours.add(a)

    def charge(self, number, cost):
        self.vertex(number).cost += cost


def copied_temp(instr):
    return instr.source.number if isinstance(instr, Move) and isinstance(instr.source, Temp) else None


def build_interference(routine):
    graph = Interference()
    flows = analyze_liveness(routine)
    for parameter in routine.parameters:
        graph.charge(parameter.number, 1)
        for other in routine.parameters:
            graph.connect(parameter.number, other.number)
    for label, block in routine.blocks.items():
        live = flows[label].live_out
        cost = 8**block.depth
        for instr in reversed(block.code):
            dest = destination(instr)
            if dest is not None:
                copied = copied_temp(instr)
                if copied is not None:
                    graph.vertex(dest.number).partners.append(copied)
                    graph.vertex(copied).partners.append(dest.number)
                live.discard(dest.number)
                for number in live:
                    if number != copied:
                        graph.connect(dest.number, number)
                graph.charge(dest.number, cost)
            for number in temps_read(instr):
                live.add(number)
                graph.charge(number, cost)
    return graph


def elimination_order(graph, registers):
    degrees = {number: len(graph.vertices[number].neighbours) for number in sorted(graph.vertices)}
    order = []
    while degrees:
        chosen = [number for number, degree in degrees.items() if degree < registers]
        if not chosen:
            chosen = [min(degrees, key=lambda number: graph.vertices[number].cost / degrees[number])]
        for number in chosen:
            del degrees[number]
            order.append(graph.vertices[number])
            for neighbour in graph.vertices[number].neighbours:
                if neighbour in degrees:
                    degrees[neighbour] -= 1
    return order


def choose_colour(vertex, colours, registers):
    taken = {colours[neighbour] for neighbour in vertex.neighbours if neighbour in colours}
    for partner in vertex.partners:
        wanted = colours.get(partner)
        if wanted is not None and wanted < registers and wanted not in taken:
            return wanted
    colour = 0
    while colour in taken:
        colour += 1
    return colour


def is_useless_move(instr):
    return isinstance(instr, Move) and instr.dest == instr.source


def allocate_registers(routine, registers):
    colours = {}
    for vertex in reversed(elimination_order(build_interference(routine), registers)):
        colours[vertex.number] = choose_colour(vertex, colours, registers)

    def place(operand):
        if not isinstance(operand, Temp):
            return operand
        colour = colours[operand.number]
        return Register(colour) if colour < registers else Slot(colour - registers)

    routine.slots = max(0, max(colours.values(), default=0) + 1 - registers)
    routine.parameters = [place(parameter) for parameter in routine.parameters]
    for block in routine.blocks.values():
        placed = [rewrite(instr, place, place) for instr in block.code]
        block.code = [instr for instr in placed if not is_useless_move(instr)]


# Machine


@dataclass
class Frame:
    registers: list
    slots: list

    def get(self, operand):
        if isinstance(operand, Register):
            return self.registers[operand.number]
        if isinstance(operand, Slot):
            return self.slots[operand.number]
        return operand.value

    def put(self, operand, value):
        if isinstance(operand, Register):
            self.registers[operand.number] = value
        else:
            self.slots[operand.number] = value


class Machine:
    def __init__(self, routines, registers):
        self.routines = routines
        self.registers = registers
        self.output = []
        self.steps = 0

    def call(self, name, values):
        routine = self.routines[name]
        frame = Frame([0] * self.registers, [0] * routine.slots)
        for parameter, value in zip(routine.parameters, values):
            frame.put(parameter, value)
        label = 0
        while True:
            for instr in routine.blocks[label].code:
                self.steps += 1
                if isinstance(instr, Move):
                    frame.put(instr.dest, frame.get(instr.source))
                elif isinstance(instr, Compute):
                    frame.put(instr.dest, evaluate(instr.operator, frame.get(instr.left), frame.get(instr.right)))
                elif isinstance(instr, Allocate):
                    frame.put(instr.dest, [0] * max(1, frame.get(instr.source)))
                elif isinstance(instr, Load):
                    items = frame.get(instr.array)
                    frame.put(instr.dest, items[frame.get(instr.index) % len(items)])
                elif isinstance(instr, Store):
                    items = frame.get(instr.array)
                    items[frame.get(instr.index) % len(items)] = frame.get(instr.source)
                elif isinstance(instr, Call):
                    arguments = [frame.get(argument) for argument in instr.arguments]
                    frame.put(instr.dest, self.call(instr.callee, arguments))
                elif isinstance(instr, Print):
                    self.output.append(frame.get(instr.source))
                elif isinstance(instr, Jump):
                    label = instr.target
                elif isinstance(instr, Branch):
                    label = instr.yes if frame.get(instr.source) != 0 else instr.no
                else:
                    return frame.get(instr.source)


# Driver

REGISTERS = 6


@dataclass
class Totals:
    tokens: int = 0
    rejected: int = 0
    lowered: int = 0
    emitted: int = 0
    spilled: int = 0
    steps: int = 0
    checksum: int = 0

    def mix(self, value):
        self.checksum = (self.checksum * 31 + value) % 1000000007

    def mix_text(self, text):
        for char in text:
            self.mix(ord(char))


def compile_source(source, totals):
    tokens = tokenize(source)
    totals.tokens += len(tokens)
    functions = parse_program(tokens)
    check_program(functions)
    routines = {}
    for function in functions:
        routine = lower_function(function)
        totals.lowered += routine.size()
        propagate_constants(routine)
        simplify_graph(routine)
        remove_dead_code(routine)
        allocate_registers(routine, REGISTERS)
        totals.emitted += routine.size()
        totals.spilled += routine.slots
        routines[routine.name] = routine
    return routines


def main(n):
    random = Random(20240611)
    totals = Totals()
    for number in range(n):
        source = generate_program(random)
        try:
            routines = compile_source(source, totals)
            totals.mix_text(routines["main"].listing())
            machine = Machine(routines, REGISTERS)
            result = machine.call("main", [number % 100])
            for value in machine.output:
                totals.mix(abs(value))
            totals.mix(abs(result))
            totals.steps += machine.steps
        except CompileError as error:
            totals.rejected += 1
            totals.mix_text(str(error))
    print(totals.tokens, totals.rejected, totals.lowered, totals.emitted, totals.spilled, totals.steps, totals.checksum)


main(int(sys.argv[1]))
