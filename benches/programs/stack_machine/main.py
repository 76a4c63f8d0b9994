# Integers and a chain of tests stand in for the enum and `match`.
import sys

PUSH, LOAD, STORE, ADD, MUL, DIV, MOD, LESS, JUMP, JUMP_IF_ZERO, HALT = range(11)


class Instruction:
    def __init__(self, code, argument=0):
        self.code = code
        self.argument = argument


def assemble(n):
    i = Instruction
    return [
        i(LOAD, 0), i(PUSH, n), i(LESS), i(JUMP_IF_ZERO, 34),
        i(LOAD, 0), i(PUSH, 1), i(ADD), i(STORE, 0), i(LOAD, 0), i(STORE, 1),
        i(PUSH, 1), i(LOAD, 1), i(LESS), i(JUMP_IF_ZERO, 0),
        i(LOAD, 2), i(PUSH, 1), i(ADD), i(STORE, 2),
        i(LOAD, 1), i(PUSH, 2), i(MOD), i(JUMP_IF_ZERO, 29),
        i(LOAD, 1), i(PUSH, 3), i(MUL), i(PUSH, 1), i(ADD), i(STORE, 1), i(JUMP, 10),
        i(LOAD, 1), i(PUSH, 2), i(DIV), i(STORE, 1), i(JUMP, 10),
        i(LOAD, 2), i(HALT),
    ]  # fmt: skip


def run(program):
    stack = []
    variables = [0, 0, 0]
    pc = 0
    while True:
        instruction = program[pc]
        pc += 1
        code = instruction.code
        if code == PUSH:
            stack.append(instruction.argument)
        elif code == LOAD:
            stack.append(variables[instruction.argument])
        elif code == STORE:
            variables[instruction.argument] = stack.pop()
        elif code == ADD:
            right = stack.pop()
            stack.append(stack.pop() + right)
        elif code == MUL:
            right = stack.pop()
            stack.append(stack.pop() * right)
        elif code == DIV:
            right = stack.pop()
            stack.append(stack.pop() // right)
        elif code == MOD:
            right = stack.pop()
            stack.append(stack.pop() % right)
        elif code == LESS:
            right = stack.pop()
            stack.append(1 if stack.pop() < right else 0)
        elif code == JUMP:
            pc = instruction.argument
        elif code == JUMP_IF_ZERO:
            if stack.pop() == 0:
                pc = instruction.argument
        elif code == HALT:
            return stack.pop()


print(run(assemble(int(sys.argv[1]))))
