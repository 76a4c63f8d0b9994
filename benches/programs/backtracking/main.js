const PUZZLE = "200080300060070084030500209000105408000000000402706000301007040720040060004010003";

function isSafe(queens, column) {
  const row = queens.length;
  for (let r = 0; r < row; r++) {
    if (queens[r] === column || Math.abs(queens[r] - column) === row - r) return false;
  }
  return true;
}

function countQueens(queens, size) {
  if (queens.length === size) return 1;
  let count = 0;
  for (let column = 0; column < size; column++) {
    if (isSafe(queens, column)) {
      queens.push(column);
      count += countQueens(queens, size);
      queens.pop();
    }
  }
  return count;
}

function makeGrid(shift) {
  const grid = [];
  for (let row = 0; row < 9; row++) {
    const cells = [];
    for (let column = 0; column < 9; column++) {
      const digit = Number(PUZZLE[row * 9 + column]);
      cells.push(digit === 0 ? 0 : (digit + shift) % 9 + 1);
    }
    grid.push(cells);
  }
  return grid;
}

function fits(grid, row, column, digit) {
  for (let i = 0; i < 9; i++) {
    if (grid[row][i] === digit || grid[i][column] === digit) return false;
  }
  const top = row - row % 3, left = column - column % 3;
  for (let r = top; r < top + 3; r++) {
    for (let c = left; c < left + 3; c++) {
      if (grid[r][c] === digit) return false;
    }
  }
  return true;
}

function solve(grid, position) {
  if (position === 81) return true;
  const row = Math.floor(position / 9), column = position % 9;
  if (grid[row][column] !== 0) return solve(grid, position + 1);
  for (let digit = 1; digit <= 9; digit++) {
    if (fits(grid, row, column, digit)) {
      grid[row][column] = digit;
      if (solve(grid, position + 1)) return true;
      grid[row][column] = 0;
    }
  }
  return false;
}

function main(n) {
  let placements = 0, corners = 0;
  for (let shift = 0; shift < n; shift++) {
    placements += countQueens([], 9);
    const grid = makeGrid(shift);
    if (solve(grid, 0)) corners += grid[0][0] * 100 + grid[0][1] * 10 + grid[0][2];
  }
  console.log(`${placements} ${corners}`);
}

main(Number(process.argv[2]));
