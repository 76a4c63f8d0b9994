// Integers stand in for the enum.
const PUSH = 0, LOAD = 1, STORE = 2, ADD = 3, MUL = 4, DIV = 5, MOD = 6, LESS = 7, JUMP = 8, JUMP_IF_ZERO = 9, HALT = 10;

function assemble(n) {
  const i = (code, argument = 0) => ({ code, argument });
  return [
    i(LOAD, 0), i(PUSH, n), i(LESS), i(JUMP_IF_ZERO, 34),
    i(LOAD, 0), i(PUSH, 1), i(ADD), i(STORE, 0), i(LOAD, 0), i(STORE, 1),
    i(PUSH, 1), i(LOAD, 1), i(LESS), i(JUMP_IF_ZERO, 0),
    i(LOAD, 2), i(PUSH, 1), i(ADD), i(STORE, 2),
    i(LOAD, 1), i(PUSH, 2), i(MOD), i(JUMP_IF_ZERO, 29),
    i(LOAD, 1), i(PUSH, 3), i(MUL), i(PUSH, 1), i(ADD), i(STORE, 1), i(JUMP, 10),
    i(LOAD, 1), i(PUSH, 2), i(DIV), i(STORE, 1), i(JUMP, 10),
    i(LOAD, 2), i(HALT),
  ];
}

function run(program) {
  const stack = [], variables = [0, 0, 0];
  let pc = 0, right;
  while (true) {
    const instruction = program[pc++];
    switch (instruction.code) {
      case PUSH: stack.push(instruction.argument); break;
      case LOAD: stack.push(variables[instruction.argument]); break;
      case STORE: variables[instruction.argument] = stack.pop(); break;
      case ADD: right = stack.pop(); stack.push(stack.pop() + right); break;
      case MUL: right = stack.pop(); stack.push(stack.pop() * right); break;
      case DIV: right = stack.pop(); stack.push(Math.floor(stack.pop() / right)); break;
      case MOD: right = stack.pop(); stack.push(stack.pop() % right); break;
      case LESS: right = stack.pop(); stack.push(stack.pop() < right ? 1 : 0); break;
      case JUMP: pc = instruction.argument; break;
      case JUMP_IF_ZERO: if (stack.pop() === 0) pc = instruction.argument; break;
      case HALT: return stack.pop();
    }
  }
}

console.log(String(run(assemble(Number(process.argv[2])))));
