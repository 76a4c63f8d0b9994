-- Integers and a chain of tests stand in for the enum and `match`.
local PUSH, LOAD, STORE, ADD, MUL, DIV, MOD, LESS, JUMP, JUMP_IF_ZERO, HALT = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10

local function assemble(n)
  local function i(code, argument) return { code = code, argument = argument or 0 } end
  return {
    i(LOAD, 0), i(PUSH, n), i(LESS), i(JUMP_IF_ZERO, 34),
    i(LOAD, 0), i(PUSH, 1), i(ADD), i(STORE, 0), i(LOAD, 0), i(STORE, 1),
    i(PUSH, 1), i(LOAD, 1), i(LESS), i(JUMP_IF_ZERO, 0),
    i(LOAD, 2), i(PUSH, 1), i(ADD), i(STORE, 2),
    i(LOAD, 1), i(PUSH, 2), i(MOD), i(JUMP_IF_ZERO, 29),
    i(LOAD, 1), i(PUSH, 3), i(MUL), i(PUSH, 1), i(ADD), i(STORE, 1), i(JUMP, 10),
    i(LOAD, 1), i(PUSH, 2), i(DIV), i(STORE, 1), i(JUMP, 10),
    i(LOAD, 2), i(HALT),
  }
end

local function run(program)
  local stack, top, variables, pc = {}, 0, { 0, 0, 0 }, 0
  while true do
    pc = pc + 1
    local instruction = program[pc]
    local code = instruction.code
    if code == PUSH then top = top + 1; stack[top] = instruction.argument
    elseif code == LOAD then top = top + 1; stack[top] = variables[instruction.argument + 1]
    elseif code == STORE then variables[instruction.argument + 1] = stack[top]; top = top - 1
    elseif code == ADD then top = top - 1; stack[top] = stack[top] + stack[top + 1]
    elseif code == MUL then top = top - 1; stack[top] = stack[top] * stack[top + 1]
    elseif code == DIV then top = top - 1; stack[top] = math.floor(stack[top] / stack[top + 1])
    elseif code == MOD then top = top - 1; stack[top] = stack[top] % stack[top + 1]
    elseif code == LESS then top = top - 1; stack[top] = stack[top] < stack[top + 1] and 1 or 0
    elseif code == JUMP then pc = instruction.argument
    elseif code == JUMP_IF_ZERO then
      if stack[top] == 0 then pc = instruction.argument end
      top = top - 1
    elseif code == HALT then return stack[top]
    end
  end
end

print(string.format("%d", run(assemble(tonumber(arg[1])))))
