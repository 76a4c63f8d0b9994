import sys

PUZZLE = "200080300060070084030500209000105408000000000402706000301007040720040060004010003"


def is_safe(queens, column):
    row = len(queens)
    for r in range(row):
        if queens[r] == column or abs(queens[r] - column) == row - r:
            return False
    return True


def count_queens(queens, size):
    if len(queens) == size:
        return 1
    count = 0
    for column in range(size):
        if is_safe(queens, column):
            queens.append(column)
            count += count_queens(queens, size)
            queens.pop()
    return count


def make_grid(shift):
    grid = []
    for row in range(9):
        cells = []
        for column in range(9):
            digit = int(PUZZLE[row * 9 + column])
            cells.append(0 if digit == 0 else (digit + shift) % 9 + 1)
        grid.append(cells)
    return grid


def fits(grid, row, column, digit):
    for i in range(9):
        if grid[row][i] == digit or grid[i][column] == digit:
            return False
    top = row - row % 3
    left = column - column % 3
    for r in range(top, top + 3):
        for c in range(left, left + 3):
            if grid[r][c] == digit:
                return False
    return True


def solve(grid, position):
    if position == 81:
        return True
    row = position // 9
    column = position % 9
    if grid[row][column] != 0:
        return solve(grid, position + 1)
    for digit in range(1, 10):
        if fits(grid, row, column, digit):
            grid[row][column] = digit
            if solve(grid, position + 1):
                return True
            grid[row][column] = 0
    return False


def main(n):
    placements = corners = 0
    for shift in range(n):
        placements += count_queens([], 9)
        grid = make_grid(shift)
        if solve(grid, 0):
            corners += grid[0][0] * 100 + grid[0][1] * 10 + grid[0][2]
    print(placements, corners)


main(int(sys.argv[1]))
