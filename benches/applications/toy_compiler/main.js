// The Catnip modules in one file. Objects with a `kind` stand in for unions, and strings for enums.
"use strict";

class CompileError extends Error {
  constructor(line, message) {
    super(`line ${line}: ${message}`);
  }
}

// Generator

class Random {
  constructor(seed) {
    this.seed = seed;
  }

  below(limit) {
    this.seed = this.seed * 48271 % 2147483647;
    return this.seed % limit;
  }

  chance(percent) {
    return this.below(100) < percent;
  }

  pick(items) {
    return items[this.below(items.length)];
  }
}

const STEMS = ["count", "total", "index", "limit", "delta", "value", "width", "carry"];
const ARITHMETIC = ["+", "+", "-", "-", "*", "/", "%"];
const RELATIONS = ["<", "<=", ">", ">=", "==", "!="];
const MISTAKES = [
  "print missing;", "print 1 + true;", "print (2;", "print nowhere(1);", "print 3 $ 4;", "if 1 { print 1; }",
];
const CALL_BUDGET = 1500;

class Writer {
  constructor(random) {
    this.random = random;
    this.lines = [];
    this.callees = [];
    this.visible = [];
    this.indent = 0;
    this.serial = 0;
    this.loops = 0;
    this.weight = 1;
    this.cost = 0;
  }

  line(text) {
    this.lines.push("    ".repeat(this.indent) + text);
  }

  fresh() {
    this.serial += 1;
    return `${this.random.pick(STEMS)}_${this.serial}`;
  }

  variables(type) {
    return this.visible.filter((local) => local.type === type);
  }

  atom() {
    if (this.random.chance(35)) return String(this.random.below(50));
    return this.random.pick(this.variables("int")).name;
  }

  call(depth) {
    const affordable = this.callees.filter((callee) => this.cost + callee.cost * this.weight <= CALL_BUDGET);
    if (affordable.length === 0) return this.atom();
    const callee = this.random.pick(affordable);
    this.cost += callee.cost * this.weight;
    const args = callee.types.map((type) => this.value(type, depth - 1));
    return `${callee.name}(${args.join(", ")})`;
  }

  number(depth) {
    if (depth <= 0) return this.atom();
    const roll = this.random.below(100);
    if (roll < 15) return this.atom();
    if (roll < 20) return `-${this.atom()}`;
    if (roll < 30) return this.call(depth);
    if (roll < 42) {
      const arrays = this.variables("array");
      if (arrays.length > 0) return `${this.random.pick(arrays).name}[${this.number(depth - 1)}]`;
    }
    const text = `${this.number(depth - 1)} ${this.random.pick(ARITHMETIC)} ${this.number(depth - 1)}`;
    return this.random.chance(40) ? `(${text})` : text;
  }

  condition(depth) {
    const roll = this.random.below(100);
    if (depth > 0 && roll < 25) {
      return `${this.condition(depth - 1)} ${this.random.pick(["&&", "||"])} ${this.condition(depth - 1)}`;
    }
    if (depth > 0 && roll < 32) return `!(${this.condition(depth - 1)})`;
    if (roll < 36) return this.random.pick(["true", "false"]);
    if (roll < 50) {
      const flags = this.variables("bool");
      if (flags.length > 0) return this.random.pick(flags).name;
    }
    return `${this.number(1)} ${this.random.pick(RELATIONS)} ${this.number(1)}`;
  }

  value(type, depth) {
    if (type === "int") return this.number(depth);
    if (type === "bool") return this.condition(depth);
    const arrays = this.variables("array");
    if (arrays.length > 0 && this.random.chance(70)) return this.random.pick(arrays).name;
    return `array(${4 + this.random.below(12)})`;
  }

  anyType() {
    return this.random.pick(["int", "int", "int", "int", "bool", "array"]);
  }

  declaration() {
    const type = this.anyType();
    const name = this.fresh();
    this.line(`var ${name}: ${type} = ${this.value(type, this.random.below(3))};`);
    this.visible.push({ name, type, writable: true });
  }

  assignment() {
    const target = this.random.pick(this.visible.filter((local) => local.writable));
    if (target.type === "array") {
      this.line(`${target.name}[${this.number(1)}] = ${this.number(2)};`);
    } else {
      this.line(`${target.name} = ${this.value(target.type, 2)};`);
    }
  }

  block(depth) {
    const mark = this.visible.length;
    this.indent += 1;
    const count = 1 + this.random.below(4);
    for (let i = 0; i < count; i++) this.statement(depth);
    this.indent -= 1;
    this.visible = this.visible.slice(0, mark);
  }

  branch(depth) {
    this.line(`if ${this.condition(2)} {`);
    this.block(depth - 1);
    if (this.random.chance(20)) {
      this.line(`} else if ${this.condition(1)} {`);
      this.block(depth - 1);
    }
    if (this.random.chance(40)) {
      this.line("} else {");
      this.block(depth - 1);
    }
    this.line("}");
  }

  loop(depth) {
    const trips = 2 + this.random.below(9);
    const counter = this.fresh();
    if (this.random.chance(65)) {
      this.line(`for ${counter} = 0 to ${trips} {`);
    } else {
      this.line(`var ${counter}: int = ${trips};`);
      this.line(`while ${counter} > 0 {`);
      this.line(`    ${counter} = ${counter} - 1;`);
    }
    this.visible.push({ name: counter, type: "int", writable: false });
    this.loops += 1;
    this.weight *= trips;
    this.block(depth - 1);
    this.weight /= trips;
    this.loops -= 1;
    this.visible.pop();
    this.line("}");
  }

  earlyExit() {
    const action = this.loops > 0 ? this.random.pick(["break", "continue"]) : `return ${this.number(1)}`;
    this.line(`if ${this.condition(0)} { ${action}; }`);
  }

  statement(depth) {
    this.cost += this.weight;
    const roll = this.random.below(100);
    if (roll < 22) this.declaration();
    else if (roll < 36 && depth > 0) this.branch(depth);
    else if (roll < 50 && depth > 0) this.loop(depth);
    else if (roll < 86) this.assignment();
    else if (roll < 89) this.earlyExit();
    else if (roll < 92) this.line(`# Step ${this.serial} of the computation.`);
    else if (this.random.below(300) === 0) this.line(this.random.pick(MISTAKES));
    else this.line(`print ${this.number(2)};`);
  }

  function(name, types) {
    this.visible = [];
    this.serial = 0;
    this.cost = 1;
    const parameters = [];
    for (const type of types) {
      const parameter = this.fresh();
      this.visible.push({ name: parameter, type, writable: true });
      parameters.push(`${parameter}: ${type}`);
    }
    this.line(`fn ${name}(${parameters.join(", ")}): int {`);
    this.indent = 1;
    for (let i = 0; i < 2; i++) this.declaration();
    const count = 3 + this.random.below(6);
    for (let i = 0; i < count; i++) this.statement(3);
    this.line(`return ${this.call(2)} + ${this.number(2)};`);
    this.indent = 0;
    this.line("}");
    this.callees.push({ name, types, cost: this.cost });
  }
}

function generateProgram(random) {
  const writer = new Writer(random);
  const count = 2 + random.below(5);
  for (let number = 0; number < count; number++) {
    const types = ["int"];
    const extra = random.below(4);
    for (let i = 0; i < extra; i++) types.push(writer.anyType());
    writer.function(`f${number}`, types);
  }
  writer.function("main", ["int"]);
  return writer.lines.join("\n");
}

// Lexer

const KEYWORDS = new Set([
  "fn", "var", "if", "else", "while", "for", "to", "break", "continue", "print", "return",
  "true", "false", "int", "bool", "array",
]);
const DOUBLE_SYMBOLS = new Set(["<=", ">=", "==", "!=", "&&", "||"]);
const SINGLE_SYMBOLS = "+-*/%<>=!(){}[],:;";

function isDigit(char) {
  return char >= "0" && char <= "9";
}

function isWordCharacter(char) {
  return (char >= "a" && char <= "z") || (char >= "A" && char <= "Z") || isDigit(char) || char === "_";
}

function tokenize(source) {
  const tokens = [];
  let line = 1;
  let position = 0;
  while (position < source.length) {
    const char = source[position];
    const start = position;
    if (char === "\n") {
      line += 1;
      position += 1;
    } else if (char === " ") {
      position += 1;
    } else if (char === "#") {
      while (position < source.length && source[position] !== "\n") position += 1;
    } else if (isDigit(char)) {
      while (position < source.length && isDigit(source[position])) position += 1;
      tokens.push({ kind: "number", text: source.slice(start, position), line });
    } else if (isWordCharacter(char)) {
      while (position < source.length && isWordCharacter(source[position])) position += 1;
      const word = source.slice(start, position);
      tokens.push({ kind: KEYWORDS.has(word) ? "keyword" : "name", text: word, line });
    } else if (DOUBLE_SYMBOLS.has(source.slice(start, start + 2))) {
      position += 2;
      tokens.push({ kind: "symbol", text: source.slice(start, position), line });
    } else if (SINGLE_SYMBOLS.includes(char)) {
      position += 1;
      tokens.push({ kind: "symbol", text: char, line });
    } else {
      throw new CompileError(line, `unexpected character ${char}`);
    }
  }
  tokens.push({ kind: "end", text: "the end", line });
  return tokens;
}

// Parser

const TYPE_NAMES = new Set(["int", "bool", "array"]);
const PRECEDENCE = new Map([
  ["||", 1], ["&&", 2], ["==", 3], ["!=", 3], ["<", 4], ["<=", 4], [">", 4], [">=", 4],
  ["+", 5], ["-", 5], ["*", 6], ["/", 6], ["%", 6],
]);

class Parser {
  constructor(tokens) {
    this.tokens = tokens;
    this.position = 0;
  }

  peek() {
    return this.tokens[this.position];
  }

  advance() {
    return this.tokens[this.position++];
  }

  accept(text) {
    if (this.peek().text !== text) return false;
    this.advance();
    return true;
  }

  expected(what) {
    throw new CompileError(this.peek().line, `expected ${what}, found ${this.peek().text}`);
  }

  expect(text) {
    if (!this.accept(text)) this.expected(text);
  }

  name() {
    if (this.peek().kind !== "name") this.expected("a name");
    const token = this.advance();
    return { text: token.text, line: token.line, symbol: null };
  }

  annotation() {
    this.expect(":");
    if (!TYPE_NAMES.has(this.peek().text)) this.expected("a type");
    return this.advance().text;
  }

  separated(parseItem) {
    const items = [];
    while (!this.accept(")")) {
      if (items.length > 0) this.expect(",");
      items.push(parseItem());
    }
    return items;
  }

  expressionBefore(closer) {
    const value = this.expression();
    this.expect(closer);
    return value;
  }

  primary() {
    if (this.peek().kind === "number") return { kind: "number", value: Number(this.advance().text) };
    if (this.accept("true")) return { kind: "truth", value: true };
    if (this.accept("false")) return { kind: "truth", value: false };
    if (this.accept("(")) return this.expressionBefore(")");
    if (this.accept("array")) {
      this.expect("(");
      return { kind: "newArray", length: this.expressionBefore(")") };
    }
    const name = this.name();
    if (this.accept("(")) return { kind: "call", name, args: this.separated(() => this.expression()) };
    if (this.accept("[")) return { kind: "index", name, index: this.expressionBefore("]") };
    return { kind: "variable", name };
  }

  unary() {
    if (["-", "!"].includes(this.peek().text)) {
      const operator = this.advance().text;
      return { kind: "unary", operator, operand: this.unary() };
    }
    return this.primary();
  }

  expression(minimum = 1) {
    let left = this.unary();
    while ((PRECEDENCE.get(this.peek().text) ?? 0) >= minimum) {
      const operator = this.advance().text;
      const right = this.expression(PRECEDENCE.get(operator) + 1);
      left = { kind: operator === "&&" || operator === "||" ? "logical" : "binary", operator, left, right };
    }
    return left;
  }

  block() {
    this.expect("{");
    const statements = [];
    while (!this.accept("}")) statements.push(this.statement());
    return statements;
  }

  conditional(line) {
    const condition = this.expression();
    const body = this.block();
    let otherwise = [];
    if (this.accept("else")) otherwise = this.peek().text === "if" ? [this.statement()] : this.block();
    return { kind: "if", line, condition, body, otherwise };
  }

  assignment(line) {
    const name = this.name();
    if (this.accept("[")) {
      const index = this.expressionBefore("]");
      this.expect("=");
      return { kind: "store", line, name, index, value: this.expressionBefore(";") };
    }
    this.expect("=");
    return { kind: "assign", line, name, value: this.expressionBefore(";") };
  }

  statement() {
    const line = this.peek().line;
    if (this.peek().kind !== "keyword") return this.assignment(line);
    const keyword = this.advance().text;
    switch (keyword) {
      case "var": {
        const name = this.name();
        const type = this.annotation();
        this.expect("=");
        return { kind: "declare", line, name, type, value: this.expressionBefore(";") };
      }
      case "if":
        return this.conditional(line);
      case "while":
        return { kind: "while", line, condition: this.expression(), body: this.block() };
      case "for": {
        const name = this.name();
        this.expect("=");
        const start = this.expressionBefore("to");
        return { kind: "for", line, name, start, stop: this.expression(), body: this.block() };
      }
      case "break":
        this.expect(";");
        return { kind: "break", line };
      case "continue":
        this.expect(";");
        return { kind: "continue", line };
      case "print":
        return { kind: "print", line, value: this.expressionBefore(";") };
      case "return":
        return { kind: "return", line, value: this.expressionBefore(";") };
      default:
        throw new CompileError(line, `a statement cannot start with ${keyword}`);
    }
  }

  function() {
    this.expect("fn");
    const name = this.name();
    this.expect("(");
    const parameters = this.separated(() => ({ name: this.name(), type: this.annotation() }));
    return { name, parameters, result: this.annotation(), body: this.block() };
  }
}

function parseProgram(tokens) {
  const parser = new Parser(tokens);
  const functions = [];
  while (parser.peek().kind !== "end") functions.push(parser.function());
  return functions;
}

// Checker

const ORDERINGS = new Set(["<", "<=", ">", ">="]);

class Scope {
  constructor(parent) {
    this.parent = parent;
    this.symbols = new Map();
  }

  find(text) {
    return this.symbols.get(text) ?? this.parent?.find(text) ?? null;
  }
}

class Checker {
  constructor(functions, result) {
    this.functions = functions;
    this.result = result;
    this.scope = new Scope(null);
    this.declared = 0;
    this.loops = 0;
  }

  declare(name, type, mutable) {
    if (this.scope.symbols.has(name.text)) throw new CompileError(name.line, `${name.text} is declared twice`);
    name.symbol = { number: this.declared++, type, mutable };
    this.scope.symbols.set(name.text, name.symbol);
  }

  resolve(name) {
    name.symbol = this.scope.find(name.text);
    if (name.symbol === null) throw new CompileError(name.line, `unknown variable ${name.text}`);
    return name.symbol;
  }

  require(expr, wanted, line) {
    const found = this.typeOf(expr, line);
    if (found !== wanted) throw new CompileError(line, `expected ${wanted}, found ${found}`);
  }

  element(name, index, line) {
    if (this.resolve(name).type !== "array") throw new CompileError(line, `${name.text} is not an array`);
    this.require(index, "int", line);
  }

  call(name, args, line) {
    const callee = this.functions.get(name.text);
    if (callee === undefined) throw new CompileError(line, `unknown function ${name.text}`);
    if (args.length !== callee.parameters.length) {
      throw new CompileError(line, `${name.text} takes ${callee.parameters.length} arguments`);
    }
    args.forEach((argument, i) => this.require(argument, callee.parameters[i].type, line));
    return callee.result;
  }

  typeOf(expr, line) {
    switch (expr.kind) {
      case "number":
        return "int";
      case "truth":
        return "bool";
      case "variable":
        return this.resolve(expr.name).type;
      case "index":
        this.element(expr.name, expr.index, line);
        return "int";
      case "newArray":
        this.require(expr.length, "int", line);
        return "array";
      case "unary": {
        const type = expr.operator === "!" ? "bool" : "int";
        this.require(expr.operand, type, line);
        return type;
      }
      case "binary":
        if (expr.operator === "==" || expr.operator === "!=") {
          const type = this.typeOf(expr.left, line);
          if (type === "array") throw new CompileError(line, "arrays cannot be compared");
          this.require(expr.right, type, line);
          return "bool";
        }
        this.require(expr.left, "int", line);
        this.require(expr.right, "int", line);
        return ORDERINGS.has(expr.operator) ? "bool" : "int";
      case "logical":
        this.require(expr.left, "bool", line);
        this.require(expr.right, "bool", line);
        return "bool";
      case "call":
        return this.call(expr.name, expr.args, line);
    }
  }

  block(statements) {
    this.scope = new Scope(this.scope);
    for (const statement of statements) this.statement(statement);
    this.scope = this.scope.parent;
  }

  loopBody(statements) {
    this.loops += 1;
    this.block(statements);
    this.loops -= 1;
  }

  statement(statement) {
    const line = statement.line;
    switch (statement.kind) {
      case "declare":
        this.require(statement.value, statement.type, line);
        this.declare(statement.name, statement.type, true);
        break;
      case "assign": {
        const symbol = this.resolve(statement.name);
        if (!symbol.mutable) throw new CompileError(line, `${statement.name.text} cannot be assigned`);
        this.require(statement.value, symbol.type, line);
        break;
      }
      case "store":
        this.element(statement.name, statement.index, line);
        this.require(statement.value, "int", line);
        break;
      case "if":
        this.require(statement.condition, "bool", line);
        this.block(statement.body);
        this.block(statement.otherwise);
        break;
      case "while":
        this.require(statement.condition, "bool", line);
        this.loopBody(statement.body);
        break;
      case "for":
        this.require(statement.start, "int", line);
        this.require(statement.stop, "int", line);
        this.scope = new Scope(this.scope);
        this.declare(statement.name, "int", false);
        this.loopBody(statement.body);
        this.scope = this.scope.parent;
        break;
      case "break":
      case "continue":
        if (this.loops === 0) throw new CompileError(line, "not in a loop");
        break;
      case "print":
        this.require(statement.value, "int", line);
        break;
      case "return":
        this.require(statement.value, this.result, line);
        break;
    }
  }
}

function alwaysReturns(statements) {
  return statements.some((statement) =>
    statement.kind === "return" ||
    (statement.kind === "if" && alwaysReturns(statement.body) && alwaysReturns(statement.otherwise)));
}

function checkProgram(functions) {
  const byName = new Map();
  for (const func of functions) {
    if (byName.has(func.name.text)) throw new CompileError(func.name.line, `${func.name.text} is defined twice`);
    byName.set(func.name.text, func);
  }
  for (const func of functions) {
    const checker = new Checker(byName, func.result);
    for (const parameter of func.parameters) checker.declare(parameter.name, parameter.type, true);
    checker.block(func.body);
    if (!alwaysReturns(func.body)) throw new CompileError(func.name.line, `${func.name.text} may not return`);
  }
}

// Three-address code

const Operand = {
  constant: (value) => ({ kind: "const", value }),
  temp: (number) => ({ kind: "temp", number }),
  register: (number) => ({ kind: "register", number }),
  slot: (number) => ({ kind: "slot", number }),
};

const Instr = {
  move: (dest, source) => ({ kind: "move", dest, source }),
  compute: (dest, operator, left, right) => ({ kind: "compute", dest, operator, left, right }),
  allocate: (dest, source) => ({ kind: "allocate", dest, source }),
  load: (dest, array, index) => ({ kind: "load", dest, array, index }),
  store: (array, index, source) => ({ kind: "store", array, index, source }),
  call: (dest, callee, args) => ({ kind: "call", dest, callee, args }),
  print: (source) => ({ kind: "print", source }),
  jump: (target) => ({ kind: "jump", target }),
  branch: (source, yes, no) => ({ kind: "branch", source, yes, no }),
  return: (source) => ({ kind: "return", source }),
};

function show(operand) {
  switch (operand.kind) {
    case "const": return String(operand.value);
    case "temp": return `t${operand.number}`;
    case "register": return `r${operand.number}`;
    case "slot": return `[${operand.number}]`;
  }
}

function wrap(value) {
  return (value << 8) >> 8;
}

function modulo(a, b) {
  return (a % b + b) % b;
}

function evaluate(operator, a, b) {
  switch (operator) {
    case "+": return wrap(a + b);
    case "-": return wrap(a - b);
    case "*": return wrap(a * b);
    case "/": return b === 0 ? 0 : wrap(Math.floor(a / b));
    case "%": return b === 0 ? 0 : wrap(modulo(a, b));
    case "<": return Number(a < b);
    case "<=": return Number(a <= b);
    case ">": return Number(a > b);
    case ">=": return Number(a >= b);
    case "==": return Number(a === b);
    case "!=": return Number(a !== b);
  }
}

function operands(instr) {
  switch (instr.kind) {
    case "compute": return [instr.left, instr.right];
    case "load": return [instr.array, instr.index];
    case "store": return [instr.array, instr.index, instr.source];
    case "call": return instr.args;
    case "jump": return [];
    default: return [instr.source];
  }
}

function tempsRead(instr) {
  const numbers = [];
  for (const operand of operands(instr)) {
    if (operand.kind === "temp") numbers.push(operand.number);
  }
  return numbers;
}

function rewrite(instr, onRead, onWrite) {
  switch (instr.kind) {
    case "move": return Instr.move(onWrite(instr.dest), onRead(instr.source));
    case "compute": return Instr.compute(onWrite(instr.dest), instr.operator, onRead(instr.left), onRead(instr.right));
    case "allocate": return Instr.allocate(onWrite(instr.dest), onRead(instr.source));
    case "load": return Instr.load(onWrite(instr.dest), onRead(instr.array), onRead(instr.index));
    case "store": return Instr.store(onRead(instr.array), onRead(instr.index), onRead(instr.source));
    case "call": return Instr.call(onWrite(instr.dest), instr.callee, instr.args.map(onRead));
    case "print": return Instr.print(onRead(instr.source));
    case "jump": return instr;
    case "branch": return Instr.branch(onRead(instr.source), instr.yes, instr.no);
    case "return": return Instr.return(onRead(instr.source));
  }
}

function targets(instr) {
  switch (instr.kind) {
    case "jump": return [instr.target];
    case "branch": return [instr.yes, instr.no];
    default: return [];
  }
}

function showInstr(instr) {
  switch (instr.kind) {
    case "move": return `${show(instr.dest)} = ${show(instr.source)}`;
    case "compute": return `${show(instr.dest)} = ${show(instr.left)} ${instr.operator} ${show(instr.right)}`;
    case "allocate": return `${show(instr.dest)} = array ${show(instr.source)}`;
    case "load": return `${show(instr.dest)} = load ${show(instr.array)}, ${show(instr.index)}`;
    case "store": return `store ${show(instr.array)}, ${show(instr.index)}, ${show(instr.source)}`;
    case "call": return `${show(instr.dest)} = ${instr.callee}(${instr.args.map(show).join(", ")})`;
    case "print": return `print ${show(instr.source)}`;
    case "jump": return `jump L${instr.target}`;
    case "branch": return `branch ${show(instr.source)}, L${instr.yes}, L${instr.no}`;
    case "return": return `return ${show(instr.source)}`;
  }
}

class Block {
  constructor(label, depth) {
    this.label = label;
    this.depth = depth;
    this.code = [];
  }

  successors() {
    return targets(this.code.at(-1));
  }
}

class Routine {
  constructor(name, parameters, blocks) {
    this.name = name;
    this.parameters = parameters;
    this.blocks = blocks;
    this.slots = 0;
  }

  size() {
    return [...this.blocks.values()].reduce((total, block) => total + block.code.length, 0);
  }

  listing() {
    const lines = [`${this.name}:`];
    for (const block of this.blocks.values()) {
      lines.push(`L${block.label}:`);
      for (const instr of block.code) lines.push("  " + showInstr(instr));
    }
    return lines.join("\n");
  }
}

// Lowering

class Builder {
  constructor() {
    this.blocks = new Map();
    this.variables = new Map();
    this.loops = [];
    this.temps = 0;
    this.current = this.newBlock();
  }

  newBlock() {
    const block = new Block(this.blocks.size, this.loops.length);
    this.blocks.set(block.label, block);
    return block;
  }

  newTemp() {
    return Operand.temp(this.temps++);
  }

  variable(name) {
    const number = name.symbol.number;
    if (!this.variables.has(number)) this.variables.set(number, this.newTemp());
    return this.variables.get(number);
  }

  emit(instr) {
    this.current.code.push(instr);
  }

  finish(instr, following) {
    this.emit(instr);
    this.current = following;
  }

  compute(operator, left, right) {
    const dest = this.newTemp();
    this.emit(Instr.compute(dest, operator, left, right));
    return dest;
  }

  shortCircuit({ operator, left, right }) {
    const dest = this.newTemp();
    this.emit(Instr.move(dest, this.expression(left)));
    const rest = this.newBlock();
    const done = this.newBlock();
    if (operator === "&&") {
      this.finish(Instr.branch(dest, rest.label, done.label), rest);
    } else {
      this.finish(Instr.branch(dest, done.label, rest.label), rest);
    }
    this.emit(Instr.move(dest, this.expression(right)));
    this.finish(Instr.jump(done.label), done);
    return dest;
  }

  expression(expr) {
    switch (expr.kind) {
      case "number":
        return Operand.constant(expr.value);
      case "truth":
        return Operand.constant(Number(expr.value));
      case "variable":
        return this.variable(expr.name);
      case "index": {
        const dest = this.newTemp();
        this.emit(Instr.load(dest, this.variable(expr.name), this.expression(expr.index)));
        return dest;
      }
      case "newArray": {
        const dest = this.newTemp();
        this.emit(Instr.allocate(dest, this.expression(expr.length)));
        return dest;
      }
      case "unary":
        return this.compute(expr.operator === "!" ? "==" : "-", Operand.constant(0), this.expression(expr.operand));
      case "binary":
        return this.compute(expr.operator, this.expression(expr.left), this.expression(expr.right));
      case "logical":
        return this.shortCircuit(expr);
      case "call": {
        const values = expr.args.map((argument) => this.expression(argument));
        const dest = this.newTemp();
        this.emit(Instr.call(dest, expr.name.text, values));
        return dest;
      }
    }
  }

  conditional({ condition, body, otherwise }) {
    const test = this.expression(condition);
    const yes = this.newBlock();
    const no = this.newBlock();
    const done = this.newBlock();
    this.finish(Instr.branch(test, yes.label, no.label), yes);
    this.statements(body);
    this.finish(Instr.jump(done.label), no);
    this.statements(otherwise);
    this.finish(Instr.jump(done.label), done);
  }

  loop(test, body, step) {
    const loop = { again: null, done: this.newBlock() };
    this.loops.push(loop);
    const head = this.newBlock();
    const first = this.newBlock();
    loop.again = this.newBlock();
    this.finish(Instr.jump(head.label), head);
    this.finish(Instr.branch(test(), first.label, loop.done.label), first);
    this.statements(body);
    this.finish(Instr.jump(loop.again.label), loop.again);
    step();
    this.finish(Instr.jump(head.label), loop.done);
    this.loops.pop();
  }

  countedLoop({ name, start, stop, body }) {
    const counter = this.variable(name);
    const limit = this.newTemp();
    this.emit(Instr.move(counter, this.expression(start)));
    this.emit(Instr.move(limit, this.expression(stop)));
    this.loop(
      () => this.compute("<", counter, limit),
      body,
      () => this.emit(Instr.compute(counter, "+", counter, Operand.constant(1))),
    );
  }

  statement(stmt) {
    switch (stmt.kind) {
      case "declare":
      case "assign":
        return this.emit(Instr.move(this.variable(stmt.name), this.expression(stmt.value)));
      case "store":
        return this.emit(
          Instr.store(this.variable(stmt.name), this.expression(stmt.index), this.expression(stmt.value)),
        );
      case "if":
        return this.conditional(stmt);
      case "while":
        return this.loop(() => this.expression(stmt.condition), stmt.body, () => {});
      case "for":
        return this.countedLoop(stmt);
      case "break":
        return this.finish(Instr.jump(this.loops.at(-1).done.label), this.newBlock());
      case "continue":
        return this.finish(Instr.jump(this.loops.at(-1).again.label), this.newBlock());
      case "print":
        return this.emit(Instr.print(this.expression(stmt.value)));
      case "return":
        return this.finish(Instr.return(this.expression(stmt.value)), this.newBlock());
    }
  }

  statements(statements) {
    for (const statement of statements) this.statement(statement);
  }
}

function lowerFunction(func) {
  const builder = new Builder();
  const parameters = func.parameters.map((parameter) => builder.variable(parameter.name));
  builder.statements(func.body);
  builder.emit(Instr.return(Operand.constant(0)));
  return new Routine(func.name.text, parameters, builder.blocks);
}

// Constant propagation

function constantOf(operand) {
  return operand.kind === "const" ? operand.value : null;
}

function substitute(operand, facts) {
  return operand.kind === "temp" && facts.has(operand.number) ? Operand.constant(facts.get(operand.number)) : operand;
}

function foldInstr(instr) {
  if (instr.kind === "compute") {
    const { dest, operator, left, right } = instr;
    const a = constantOf(left);
    const b = constantOf(right);
    if (a !== null && b !== null) return Instr.move(dest, Operand.constant(evaluate(operator, a, b)));
    if (operator === "*" && (a === 0 || b === 0)) return Instr.move(dest, Operand.constant(0));
    if ((a === 0 && operator === "+") || (a === 1 && operator === "*")) return Instr.move(dest, right);
    if (b === 0 && (operator === "+" || operator === "-")) return Instr.move(dest, left);
    if (b === 1 && (operator === "*" || operator === "/")) return Instr.move(dest, left);
  } else if (instr.kind === "branch") {
    const test = constantOf(instr.source);
    if (test !== null) return Instr.jump(test ? instr.yes : instr.no);
  }
  return instr;
}

function foldBlock(block, facts) {
  const code = [];
  for (const original of block.code) {
    const instr = foldInstr(rewrite(original, (operand) => substitute(operand, facts), (dest) => dest));
    code.push(instr);
    if (instr.kind === "move" && instr.source.kind === "const") {
      facts.set(instr.dest.number, instr.source.value);
    } else if (instr.dest) {
      facts.delete(instr.dest.number);
    }
  }
  return code;
}

function commonFacts(ours, theirs) {
  const common = new Map();
  for (const [number, value] of ours) {
    if (theirs.get(number) === value) common.set(number, value);
  }
  return common;
}

function propagateConstants(routine) {
  const onEntry = new Map([[0, new Map()]]);
  const pending = [0];
  while (pending.length > 0) {
    const label = pending.shift();
    const facts = new Map(onEntry.get(label));
    const code = foldBlock(routine.blocks.get(label), facts);
    for (const target of targets(code.at(-1))) {
      const before = onEntry.get(target);
      const after = before === undefined ? facts : commonFacts(before, facts);
      if (before === undefined || after.size < before.size) {
        onEntry.set(target, after);
        if (!pending.includes(target)) pending.push(target);
      }
    }
  }
  for (const [label, known] of onEntry) {
    const block = routine.blocks.get(label);
    block.code = foldBlock(block, new Map(known));
  }
}

// Cleanup

function finalTarget(routine, label) {
  const seen = new Set();
  while (!seen.has(label)) {
    seen.add(label);
    const first = routine.blocks.get(label).code[0];
    if (first.kind !== "jump") break;
    label = first.target;
  }
  return label;
}

function threadJumps(routine) {
  for (const { code } of routine.blocks.values()) {
    const last = code.at(-1);
    if (last.kind === "jump") {
      code[code.length - 1] = Instr.jump(finalTarget(routine, last.target));
    } else if (last.kind === "branch") {
      const yes = finalTarget(routine, last.yes);
      const no = finalTarget(routine, last.no);
      code[code.length - 1] = yes === no ? Instr.jump(yes) : Instr.branch(last.source, yes, no);
    }
  }
}

function orderBlocks(routine) {
  const seen = new Set();
  const postorder = [];
  function visit(block) {
    seen.add(block.label);
    for (const label of block.successors()) {
      if (!seen.has(label)) visit(routine.blocks.get(label));
    }
    postorder.push(block);
  }
  visit(routine.blocks.get(0));
  routine.blocks = new Map(postorder.reverse().map((block) => [block.label, block]));
}

function joinBlocks(routine) {
  const entries = new Map();
  for (const block of routine.blocks.values()) {
    for (const label of block.successors()) entries.set(label, (entries.get(label) ?? 0) + 1);
  }
  for (const block of [...routine.blocks.values()]) {
    while (routine.blocks.has(block.label)) {
      const last = block.code.at(-1);
      if (last.kind !== "jump" || entries.get(last.target) !== 1) break;
      block.code.pop();
      block.code.push(...routine.blocks.get(last.target).code);
      routine.blocks.delete(last.target);
    }
  }
}

function simplifyGraph(routine) {
  threadJumps(routine);
  orderBlocks(routine);
  joinBlocks(routine);
}

// Liveness

function summarizeBlock(block) {
  const used = new Set();
  const defined = new Set();
  for (const instr of block.code) {
    for (const number of tempsRead(instr)) {
      if (!defined.has(number)) used.add(number);
    }
    if (instr.dest) defined.add(instr.dest.number);
  }
  return { used, defined, liveIn: new Set(), liveOut: new Set() };
}

function analyzeLiveness(routine) {
  const flows = new Map();
  for (const [label, block] of routine.blocks) flows.set(label, summarizeBlock(block));
  const backwards = [...routine.blocks.values()].reverse();
  let changed = true;
  while (changed) {
    changed = false;
    for (const block of backwards) {
      const flow = flows.get(block.label);
      for (const successor of block.successors()) {
        for (const number of flows.get(successor).liveIn) flow.liveOut.add(number);
      }
      const liveIn = flow.used.union(flow.liveOut.difference(flow.defined));
      if (liveIn.size !== flow.liveIn.size) {
        flow.liveIn = liveIn;
        changed = true;
      }
    }
  }
  return flows;
}

function sweepBlock(block, live) {
  const kept = [];
  for (const instr of block.code.toReversed()) {
    if (instr.dest) {
      if (!live.has(instr.dest.number) && instr.kind !== "call") continue;
      live.delete(instr.dest.number);
    }
    for (const number of tempsRead(instr)) live.add(number);
    kept.push(instr);
  }
  const removed = kept.length < block.code.length;
  block.code = kept.reverse();
  return removed;
}

function removeDeadCode(routine) {
  let changed = true;
  while (changed) {
    changed = false;
    const flows = analyzeLiveness(routine);
    for (const [label, block] of routine.blocks) {
      if (sweepBlock(block, flows.get(label).liveOut)) changed = true;
    }
  }
}

// Register allocation

class Interference {
  constructor() {
    this.vertices = new Map();
  }

  vertex(number) {
    if (!this.vertices.has(number)) this.vertices.set(number, { number, neighbours: new Set(), partners: [], cost: 0 });
    return this.vertices.get(number);
  }

  connect(a, b) {
    if (a !== b) {
      this.vertex(a).neighbours.add(b);
      this.vertex(b).neighbours.add(a);
    }
  }

  charge(number, cost) {
    this.vertex(number).cost += cost;
  }
}

function copiedTemp(instr) {
  return instr.kind === "move" && instr.source.kind === "temp" ? instr.source.number : null;
}

function buildInterference(routine) {
  const graph = new Interference();
  const flows = analyzeLiveness(routine);
  for (const parameter of routine.parameters) {
    graph.charge(parameter.number, 1);
    for (const other of routine.parameters) graph.connect(parameter.number, other.number);
  }
  for (const [label, block] of routine.blocks) {
    const live = flows.get(label).liveOut;
    const cost = 8 ** block.depth;
    for (const instr of block.code.toReversed()) {
      const dest = instr.dest;
      if (dest) {
        const copied = copiedTemp(instr);
        if (copied !== null) {
          graph.vertex(dest.number).partners.push(copied);
          graph.vertex(copied).partners.push(dest.number);
        }
        live.delete(dest.number);
        for (const number of live) {
          if (number !== copied) graph.connect(dest.number, number);
        }
        graph.charge(dest.number, cost);
      }
      for (const number of tempsRead(instr)) {
        live.add(number);
        graph.charge(number, cost);
      }
    }
  }
  return graph;
}

function eliminationOrder(graph, registers) {
  const degrees = new Map();
  for (const number of [...graph.vertices.keys()].sort((a, b) => a - b)) {
    degrees.set(number, graph.vertices.get(number).neighbours.size);
  }
  const price = (number) => graph.vertices.get(number).cost / degrees.get(number);
  const order = [];
  while (degrees.size > 0) {
    const remaining = [...degrees.keys()];
    let chosen = remaining.filter((number) => degrees.get(number) < registers);
    if (chosen.length === 0) chosen = [remaining.reduce((best, number) => price(number) < price(best) ? number : best)];
    for (const number of chosen) {
      degrees.delete(number);
      order.push(graph.vertices.get(number));
      for (const neighbour of graph.vertices.get(number).neighbours) {
        if (degrees.has(neighbour)) degrees.set(neighbour, degrees.get(neighbour) - 1);
      }
    }
  }
  return order;
}

function chooseColour(vertex, colours, registers) {
  const taken = new Set();
  for (const neighbour of vertex.neighbours) {
    if (colours.has(neighbour)) taken.add(colours.get(neighbour));
  }
  for (const partner of vertex.partners) {
    const wanted = colours.get(partner);
    if (wanted !== undefined && wanted < registers && !taken.has(wanted)) return wanted;
  }
  let colour = 0;
  while (taken.has(colour)) colour += 1;
  return colour;
}

function isUselessMove(instr) {
  return instr.kind === "move" && instr.dest.kind === instr.source.kind && instr.dest.number === instr.source.number;
}

function allocateRegisters(routine, registers) {
  const colours = new Map();
  for (const vertex of eliminationOrder(buildInterference(routine), registers).reverse()) {
    colours.set(vertex.number, chooseColour(vertex, colours, registers));
  }
  function place(operand) {
    if (operand.kind !== "temp") return operand;
    const colour = colours.get(operand.number);
    return colour < registers ? Operand.register(colour) : Operand.slot(colour - registers);
  }
  routine.slots = Math.max(0, Math.max(0, ...colours.values()) + 1 - registers);
  routine.parameters = routine.parameters.map(place);
  for (const block of routine.blocks.values()) {
    block.code = block.code.map((instr) => rewrite(instr, place, place)).filter((instr) => !isUselessMove(instr));
  }
}

// Machine

class Frame {
  constructor(registers, slots) {
    this.registers = new Array(registers).fill(0);
    this.slots = new Array(slots).fill(0);
  }

  get(operand) {
    switch (operand.kind) {
      case "register": return this.registers[operand.number];
      case "slot": return this.slots[operand.number];
      case "const": return operand.value;
    }
  }

  put(operand, value) {
    if (operand.kind === "register") {
      this.registers[operand.number] = value;
    } else {
      this.slots[operand.number] = value;
    }
  }
}

class Machine {
  constructor(routines, registers) {
    this.routines = routines;
    this.registers = registers;
    this.output = [];
    this.steps = 0;
  }

  call(name, values) {
    const routine = this.routines.get(name);
    const frame = new Frame(this.registers, routine.slots);
    routine.parameters.forEach((parameter, i) => frame.put(parameter, values[i]));
    let label = 0;
    for (;;) {
      for (const instr of routine.blocks.get(label).code) {
        this.steps += 1;
        switch (instr.kind) {
          case "move":
            frame.put(instr.dest, frame.get(instr.source));
            break;
          case "compute":
            frame.put(instr.dest, evaluate(instr.operator, frame.get(instr.left), frame.get(instr.right)));
            break;
          case "allocate":
            frame.put(instr.dest, new Array(Math.max(1, frame.get(instr.source))).fill(0));
            break;
          case "load": {
            const items = frame.get(instr.array);
            frame.put(instr.dest, items[modulo(frame.get(instr.index), items.length)]);
            break;
          }
          case "store": {
            const items = frame.get(instr.array);
            items[modulo(frame.get(instr.index), items.length)] = frame.get(instr.source);
            break;
          }
          case "call":
            frame.put(instr.dest, this.call(instr.callee, instr.args.map((argument) => frame.get(argument))));
            break;
          case "print":
            this.output.push(frame.get(instr.source));
            break;
          case "jump":
            label = instr.target;
            break;
          case "branch":
            label = frame.get(instr.source) !== 0 ? instr.yes : instr.no;
            break;
          case "return":
            return frame.get(instr.source);
        }
      }
    }
  }
}

// Driver

const REGISTERS = 6;

class Totals {
  tokens = 0;
  rejected = 0;
  lowered = 0;
  emitted = 0;
  spilled = 0;
  steps = 0;
  checksum = 0;

  mix(value) {
    this.checksum = (this.checksum * 31 + value) % 1000000007;
  }

  mixText(text) {
    for (let i = 0; i < text.length; i++) this.mix(text.charCodeAt(i));
  }
}

function compileSource(source, totals) {
  const tokens = tokenize(source);
  totals.tokens += tokens.length;
  const functions = parseProgram(tokens);
  checkProgram(functions);
  const routines = new Map();
  for (const func of functions) {
    const routine = lowerFunction(func);
    totals.lowered += routine.size();
    propagateConstants(routine);
    simplifyGraph(routine);
    removeDeadCode(routine);
    allocateRegisters(routine, REGISTERS);
    totals.emitted += routine.size();
    totals.spilled += routine.slots;
    routines.set(routine.name, routine);
  }
  return routines;
}

function main(n) {
  const random = new Random(20240611);
  const totals = new Totals();
  for (let number = 0; number < n; number++) {
    const source = generateProgram(random);
    try {
      const routines = compileSource(source, totals);
      totals.mixText(routines.get("main").listing());
      const machine = new Machine(routines, REGISTERS);
      const result = machine.call("main", [number % 100]);
      for (const value of machine.output) totals.mix(Math.abs(value));
      totals.mix(Math.abs(result));
      totals.steps += machine.steps;
    } catch (error) {
      if (!(error instanceof CompileError)) throw error;
      totals.rejected += 1;
      totals.mixText(error.message);
    }
  }
  const { tokens, rejected, lowered, emitted, spilled, steps, checksum } = totals;
  console.log([tokens, rejected, lowered, emitted, spilled, steps, checksum].join(" "));
}

main(Number(process.argv[2]));
