//! The characters and the bytes of strings.

use catnipc_abi::layout::{TypeId, offset};
use catnipc_compiler::ssa::{Const, Storage};
use catnipc_runtime::core::context::Context;
use catnipc_runtime::core::repr::positions::Indexed;
use catnipc_runtime::operations::Operation;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Type, Value};

use super::emitter::Emitter;

impl Emitter<'_> {
    /// Branches to `elsewhere` unless the string at an address is all ASCII.
    fn require_ascii(&mut self, text: Value, elsewhere: Block) {
        let (bytes, chars) = (self.load(I32, text, offset::STR_BYTES), self.load(I32, text, offset::STR_CHARS));
        let is_ascii = self.ins().icmp(IntCC::Equal, bytes, chars);
        self.branch_unless(is_ascii, elsewhere);
    }

    /// Where a character of the string at an address starts. It branches to `elsewhere` unless the context knows.
    fn cached_offset(&mut self, text: Value, index: Value, elsewhere: Block) -> Value {
        let (hash, context) = (self.ins().imul_imm_s(text, Indexed::MULTIPLIER as i64), self.context());
        let number = self.ins().ushr_imm_u(hash, i64::from(Indexed::SHIFT));
        let distance = self.ins().imul_imm_s(number, size_of::<Indexed>() as i64);
        let entry = self.ins().iadd(context, distance);
        let [owner, positions, count] = [Indexed::STRING, Indexed::POSITIONS, Indexed::COUNT]
            .map(|field| self.load(I64, entry, Context::INDEXED + field));
        let is_own = self.ins().icmp(IntCC::Equal, owner, text);
        // Cranelift would put a block for an edge to `elsewhere` in the way of the path that goes on.
        let (none, missing) = (self.word(0), self.next_block());
        let known = self.ins().select(is_own, count, none);
        self.require_below(index, known, missing);
        let found = self.next_block();
        self.jump(found, &[]);
        self.switch_to_block(missing);
        self.jump(elsewhere, &[]);
        self.switch_to_block(found);
        let distance = self.ins().ishl_imm_u(index, i64::from(I32.bytes().ilog2()));
        let address = self.ins().iadd(positions, distance);
        self.load_unsigned(I32, address, 0)
    }

    /// [`Operation::ByteOffset`]. It branches to `elsewhere` if only the runtime can tell.
    pub(super) fn byte_offset(&mut self, value: Value, index: Value, elsewhere: Block) -> Value {
        let text = self.address(value);
        let if_ascii = |e: &mut Self, other| {
            e.require_ascii(text, other);
            index
        };
        self.usually(I64, if_ascii, |e| e.cached_offset(text, index, elsewhere))
    }

    fn load_byte(&mut self, text: Value, at: Value) -> Value {
        let address = self.ins().iadd(text, at);
        self.load_unsigned(I8, address, offset::STR_TEXT)
    }

    /// The code of the character at `index` of a string. It branches to `elsewhere` unless that is near at hand, and has
    /// up to three bytes.
    pub(super) fn code_at(&mut self, value: Value, index: Value, elsewhere: Block) -> Value {
        let text = self.address(value);
        let if_ascii = |e: &mut Self, other| {
            e.require_ascii(text, other);
            e.load_byte(text, index)
        };
        self.usually(I64, if_ascii, |e| {
            let (mut at, done) = (e.cached_offset(text, index, elsewhere), e.join(I64));
            let lead = e.load_byte(text, at);
            let mut sum = lead;
            // The first byte that starts a longer character, and what the marks of UTF-8 add to the sum so far.
            for (longer, marks) in [(0x80, 0), (0xe0, 0x3080), (0xf0, 0xe_2080)] {
                if marks != 0 {
                    at = e.ins().iadd_imm_u(at, 1);
                    let (shifted, next) = (e.ins().ishl_imm_u(sum, 6), e.load_byte(text, at));
                    sum = e.ins().iadd(shifted, next);
                }
                let (ends, code) =
                    (e.ins().icmp_imm_u(IntCC::UnsignedLessThan, lead, longer), e.ins().iadd_imm_s(sum, -marks));
                e.branch_if_with(ends, done, &[code]);
            }
            e.jump(elsewhere, &[]);
            e.switch_to_block(done);
            e.block_params(done)[0]
        })
    }

    pub(super) fn character(&mut self, code: Value) -> Value {
        let if_ascii = |e: &mut Self, other| {
            e.require(code, IntCC::UnsignedLessThan, 0x80, other);
            let context = e.context();
            let address = e.item_address(Storage::Boxed, context, code);
            let character = e.load(I64, address, Context::CHARACTERS);
            e.retain(character);
            character
        };
        self.usually(I64, if_ascii, |e| e.call_preserving(Operation::CharacterOf, &[code]))
    }

    /// The code of a string of one ASCII character. It branches to `elsewhere` for any other string.
    pub(super) fn only_code(&mut self, value: Value, elsewhere: Block) -> Value {
        let text = self.address(value);
        let bytes = self.load(I32, text, offset::STR_BYTES);
        self.require(bytes, IntCC::Equal, 1, elsewhere);
        self.load_unsigned(I8, text, offset::STR_TEXT)
    }

    /// [`Operation::ChangeCase`], on one ASCII character. It branches to `elsewhere` for any other string.
    pub(super) fn change_case(&mut self, value: Value, first: Value, elsewhere: Block) -> Value {
        let code = self.only_code(value, elsewhere);
        let (letter, flipped) = (self.ins().isub(code, first), self.ins().bxor_imm_u(code, i64::from(b'a' ^ b'A')));
        let changes = self.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, letter, i64::from(b'z' - b'a'));
        let code = self.ins().select(changes, flipped, code);
        self.character(code)
    }

    /// The bit of two masks for an ASCII code.
    pub(super) fn ascii_answer(&mut self, code: Value, [low, high]: [Value; 2]) -> Value {
        let is_low = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, code, 64);
        let mask = self.ins().select(is_low, low, high);
        self.has_bit(mask, code)
    }

    pub(super) fn text_size(&mut self, value: Value) -> Value {
        let (done, none, other) = (self.join(I64), self.word(u64::MAX), self.next_block());
        let text = self.require_type_id(value, TypeId::STR, TypeId::STR, other);
        let size = self.load_unsigned(I32, text, offset::STR_BYTES);
        self.jump(done, &[size]);
        self.switch_to_block(other);
        self.conclude(done, none)
    }

    pub(super) fn same_text(&mut self, left: Value, right: Value) -> Value {
        let (done, [no, yes]) = (self.join(I8), [0, 1].map(|truth| self.ins().iconst(I8, truth)));
        let is_same = self.ins().icmp(IntCC::Equal, left, right);
        self.branch_if_with(is_same, done, &[yes]);
        let texts = [left, right].map(|value| self.address(value));
        let [length, other_length] = texts.map(|text| self.load(I32, text, offset::STR_BYTES));
        let differs = self.ins().icmp(IntCC::NotEqual, length, other_length);
        self.branch_if_with(differs, done, &[no]);
        // Even an empty string has room for one byte.
        let (is_empty, [first, other_first]) =
            (self.ins().icmp_imm_u(IntCC::Equal, length, 0), texts.map(|text| self.load(I8, text, offset::STR_TEXT)));
        self.branch_if_with(is_empty, done, &[yes]);
        let differs = self.ins().icmp(IntCC::NotEqual, first, other_first);
        self.branch_if_with(differs, done, &[no]);
        let word = self.runtime(Operation::SameText, &[left, right]);
        let is_equal = self.ins().ireduce(I8, word);
        self.conclude(done, is_equal)
    }

    /// See [`catnipc_compiler::ssa::Machine::TextIs`].
    pub(super) fn text_is(&mut self, constant: u32, args: &[Value]) -> Value {
        let wanted =
            self.symbols.program.tables.text(Const::Heap(constant)).expect("the constant is a string").as_bytes();
        let size = self.ins().isub(args[2], args[1]);
        let has_size = self.ins().icmp_imm_u(IntCC::Equal, size, wanted.len() as i64);
        let Some(width) = wanted.len().checked_ilog2().map(|log| 1_usize << log.min(3)) else { return has_size };
        let (done, no, differs) = (self.join(I8), self.ins().iconst(I8, 0), self.negation(has_size));
        self.branch_if_with(differs, done, &[no]);
        let (text, ty) = (self.address(args[0]), Type::int_with_byte_size(width as u16).expect("it is a power of two"));
        let (start, mut difference) = (self.ins().iadd(text, args[1]), self.ins().iconst(ty, 0));
        // The last piece overlaps the one before it, so that no load goes past the end.
        for at in (0..wanted.len()).step_by(width).map(|at| at.min(wanted.len() - width)) {
            let piece =
                wanted[at..at + width].iter().rev().fold(0_u64, |piece, &byte| piece << u8::BITS | u64::from(byte));
            let own = self.ins().load(ty, MemFlagsData::new().with_notrap(), start, offset::STR_TEXT + at as i32);
            let piece = self.ins().iconst(ty, piece as i64);
            let wrong = self.ins().bxor(own, piece);
            difference = self.ins().bor(difference, wrong);
        }
        let is_equal = self.ins().icmp_imm_u(IntCC::Equal, difference, 0);
        self.conclude(done, is_equal)
    }
}
