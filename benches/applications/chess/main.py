import sys

INFINITY = 1000000
STRAIGHT = [1, -1, 16, -16]
DIAGONAL = [15, 17, -15, -17]
AROUND = [1, -1, 16, -16, 15, 17, -15, -17]
JUMPS = [14, 18, 31, 33, -14, -18, -31, -33]


class Side:
    white, black = range(2)


def opponent(side):
    if side == Side.white:
        return Side.black
    elif side == Side.black:
        return Side.white


def on_board(square):
    return square >= 0 and square & 136 == 0


def centrality(square):
    column = square & 7
    row = square >> 4
    return min(column, 7 - column) + min(row, 7 - row)


class Move:
    def __init__(self, piece, origin, target, captured):
        self.piece = piece
        self.origin = origin
        self.target = target
        self.captured = captured
        self.promoted = None
        self.rank = 0


class Piece:
    def __init__(self, side):
        self.side = side

    def is_king(self):
        return False

    def score(self, square):
        return self.worth() + 4 * centrality(square)


class Slider:
    def moves(self, board, origin, out):
        for step in self.steps():
            target = origin + step
            while on_board(target):
                other = board.squares[target]
                if other is None or other.side != self.side:
                    out.append(Move(self, origin, target, other))
                if other is not None:
                    break
                target += step


class Leaper:
    def moves(self, board, origin, out):
        for step in self.steps():
            target = origin + step
            if on_board(target):
                other = board.squares[target]
                if other is None or other.side != self.side:
                    out.append(Move(self, origin, target, other))


class Knight(Piece, Leaper):
    def worth(self):
        return 300

    def steps(self):
        return JUMPS


class Bishop(Piece, Slider):
    def worth(self):
        return 320

    def steps(self):
        return DIAGONAL


class Rook(Piece, Slider):
    def worth(self):
        return 500

    def steps(self):
        return STRAIGHT


class Queen(Piece, Slider):
    def worth(self):
        return 900

    def steps(self):
        return AROUND


class King(Piece, Leaper):
    def worth(self):
        return 20000

    def steps(self):
        return AROUND

    def is_king(self):
        return True

    def score(self, square):
        return self.worth() - 6 * centrality(square)


class Pawn(Piece):
    def worth(self):
        return 100

    def progress(self, square):
        return square >> 4 if self.side == Side.white else 7 - (square >> 4)

    def score(self, square):
        return super().score(square) + 5 * self.progress(square)

    def advance(self, origin, target, captured, out):
        move = Move(self, origin, target, captured)
        if self.progress(target) == 7:
            move.promoted = Queen(self.side)
        out.append(move)

    def moves(self, board, origin, out):
        ahead = 16 if self.side == Side.white else -16
        if board.squares[origin + ahead] is None:
            self.advance(origin, origin + ahead, None, out)
            if self.progress(origin) == 1 and board.squares[origin + 2 * ahead] is None:
                self.advance(origin, origin + 2 * ahead, None, out)
        for target in [origin + ahead - 1, origin + ahead + 1]:
            if on_board(target):
                other = board.squares[target]
                if other is not None and other.side != self.side:
                    self.advance(origin, target, other, out)


def back_rank(side):
    return [Rook(side), Knight(side), Bishop(side), Queen(side), King(side), Bishop(side), Knight(side), Rook(side)]


class Board:
    def __init__(self):
        self.squares = [None] * 128
        self.turn = Side.white
        whites = back_rank(Side.white)
        blacks = back_rank(Side.black)
        for column in range(8):
            self.squares[column] = whites[column]
            self.squares[16 + column] = Pawn(Side.white)
            self.squares[96 + column] = Pawn(Side.black)
            self.squares[112 + column] = blacks[column]

    def play(self, move):
        self.squares[move.origin] = None
        self.squares[move.target] = move.piece if move.promoted is None else move.promoted
        self.turn = opponent(self.turn)

    def undo(self, move):
        self.squares[move.origin] = move.piece
        self.squares[move.target] = move.captured
        self.turn = opponent(self.turn)

    def candidates(self):
        out = []
        for square in range(120):
            piece = self.squares[square]
            if piece is not None and piece.side == self.turn:
                piece.moves(self, square, out)
        for i in range(len(out)):
            move = out[i]
            gain = centrality(move.target) - centrality(move.origin)
            if move.captured is not None:
                gain = gain + 10 * move.captured.worth() - move.piece.worth() // 100
            move.rank = i - 256 * gain
        out.sort(key=lambda move: move.rank)
        return out

    def evaluate(self):
        total = 0
        for square in range(120):
            piece = self.squares[square]
            if piece is None:
                continue
            if piece.side == self.turn:
                total += piece.score(square)
            else:
                total -= piece.score(square)
        return total


class Search:
    def __init__(self, board):
        self.board = board
        self.nodes = 0
        self.best = None

    def negamax(self, depth, alpha, beta, at_root):
        self.nodes += 1
        if depth <= 0:
            standing = self.board.evaluate()
            if standing >= beta or depth <= -2:
                return standing
            alpha = max(alpha, standing)
        for move in self.board.candidates():
            if move.captured is None:
                if depth <= 0:
                    break
            elif move.captured.is_king():
                if at_root:
                    self.best = None
                return 50000 + depth
            self.board.play(move)
            value = -self.negamax(depth - 1, -beta, -alpha, False)
            self.board.undo(move)
            if value > alpha:
                alpha = value
                if at_root:
                    self.best = move
                if alpha >= beta:
                    break
        return alpha


def main(n):
    board = Board()
    nodes = 0
    checksum = 0
    for ply in range(n):
        search = Search(board)
        value = search.negamax(3, -INFINITY, INFINITY, True)
        nodes += search.nodes
        if search.best is None or ply % 61 == 60:
            board = Board()
            opening = board.candidates()
            board.play(opening[ply % len(opening)])
        else:
            checksum = (checksum * 131 + search.best.origin * 128 + search.best.target + abs(value)) % 1000000007
            board.play(search.best)
    print(nodes, checksum)


main(int(sys.argv[1]))
