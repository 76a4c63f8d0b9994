"""Prints, as JSON, groups of inputs and a digest of what CPython's codecs make of each group, for `check.cat`."""

import hashlib
import itertools
import json
import random
import sys
import unicodedata
from encodings.aliases import aliases

PAGES = [
    *(f"cp{number}" for number in [437, 720, 737, 775, 850, 852, 855, 856, 857, 858, 860, 861, 862, 863, 865, 866]),
    *(f"cp{number}" for number in [869, 874, *range(1250, 1259)]),
    *(f"iso8859_{number}" for number in range(2, 17) if number != 12),
    *["koi8_r", "koi8_u", "mac_cyrillic", "mac_roman", "tis_620", "ascii", "latin_1"],
]
MULTIBYTE = ["big5", "cp932", "cp949", "cp950", "euc_jp", "euc_kr", "gb2312", "gb18030", "gbk", "shift_jis"]
UNICODE = ["utf_8", "utf_8_sig", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
ENCODINGS = [*PAGES, *MULTIBYTE, *UNICODE]
HANDLERS = [
    *["strict", "ignore", "replace", "surrogateescape", "surrogatepass"],
    *["backslashreplace", "xmlcharrefreplace", "namereplace", "absent"],
]
# Later versions have more aliases and more characters.
IS_KNOWN_VERSION = sys.version_info < (3, 14)

groups = {}
checks = []


def outcome(item, encoding, errors):
    try:
        if isinstance(item, str):
            return item.encode(encoding, errors)
        return item.decode(encoding, errors).encode("utf-8", "surrogatepass")
    except (UnicodeError, LookupError, TypeError) as error:
        # Before 3.12, Python wraps some errors in another that names the codec.
        return str(error.__cause__ or error).encode()


def check(group, items, encodings, handlers=("strict",)):
    """Texts are encoded, and bytes decoded."""
    is_text = isinstance(items[0], str)
    groups[group] = [is_text, [(item.encode("utf-8", "surrogatepass") if is_text else item).hex() for item in items]]
    for encoding, errors in itertools.product(encodings, handlers):
        digest = hashlib.md5(b"\n".join(outcome(item, encoding, errors) for item in items)).hexdigest()
        checks.append([group, encoding, errors, digest])


def codes(*places):
    return [bytes(code) for code in itertools.product(*places)]


def check_mappings():
    every, upper, digits = range(256), range(0x80, 0x100), range(0x30, 0x3A)
    check("bytes", codes(every), ENCODINGS)
    for lead in upper:
        check(f"pairs from {lead:x}", codes([lead], every), MULTIBYTE)
    check("triples", codes([0x8F], range(0xA0, 0x100), range(0xA0, 0x100)), ["euc_jp"])
    for lead in upper:
        check(f"four bytes from {lead:x}", [b"".join(codes([lead], digits, upper, digits))], ["gb18030"], ["replace"])
    letters = range(0xA0, 0xD6)
    spelt = codes([0xA4], [0xD4], [0xA4], letters[:32], [0xA4], letters[30:], [0xA4], letters)
    check("spelt syllables", [b"   ".join(spelt)], ["euc_kr"], ["replace"])

    # A table holds 16 bits, so the second plane shows whether anything is cut to that.
    check("two planes", ["".join(map(chr, range(0x20000)))], ENCODINGS, ["replace"])
    beyond = "".join(map(chr, range(0x20000, 0x110000)))
    check("other planes", [beyond], [*MULTIBYTE, "utf_16", "utf_32_be"], ["ignore"])

    database = unicodedata if IS_KNOWN_VERSION else unicodedata.ucd_3_2_0
    assigned = "".join(each for each in map(chr, range(0xF0000)) if database.category(each) != "Cn")
    check("assigned characters", [assigned], ["ascii"], ["namereplace"])


def check_handlers():
    choose = random.Random(1)
    points = "a\n\\éĀя€日똠\ud800\udc00\udc7f\udc80\udcff\ufeff\uffff\U0001f408"
    texts = ["".join(choose.choices(points, k=choose.randrange(6))) for _ in range(150)]
    pieces = [bytes([byte]) for byte in b"\0a0\n\x11\x80\x81\x8e\x8f\xa0\xa1\xc3\xd8\xdc\xe3\xed\xf0\xf4\xff"]
    pieces += [b"\0\0", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"\xed\xa0", b"\xa4\xd4", b"\x810", b"\0\xd8"]
    data = [b"".join(choose.choices(pieces, k=choose.randrange(8))) for _ in range(400)]
    encodings = ["ascii", "latin_1", "cp1252", "iso8859_7", *MULTIBYTE, *UNICODE]
    check("random texts", texts, [*encodings, "unicode_escape"], HANDLERS)
    check("random bytes", data, encodings, HANDLERS)


def check_names():
    names = [*ENCODINGS, *(alias for alias, name in aliases.items() if name in ENCODINGS and IS_KNOWN_VERSION)]
    spellings = [str, str.upper, " {}- ".format, "{}é".format, "{}.".format, "x{}".format]
    spellings += [lambda name, new=new: name.replace("_", new) for new in ["-", " ", ".", "--", ":"]]
    spelt = dict.fromkeys(spell(name) for name in names for spell in spellings)
    check("names", [bytes(range(0x80, 0x100, 7))], [*spelt, "", "-"], ["replace"])


check_mappings()
check_handlers()
check_names()
json.dump({"encodings": len(ENCODINGS), "groups": groups, "checks": checks}, sys.stdout)
