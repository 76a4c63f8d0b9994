const NAMES = ["width", "height", "total", "index", "offset", "scale", "count"];

const isDigit = (c) => c >= "0" && c <= "9";
const isAlpha = (c) => (c >= "a" && c <= "z") || (c >= "A" && c <= "Z");

function makeSource(seed) {
  let source = "";
  for (let line = 0; line < 100; line++) {
    seed = seed * 16807 % 2147483647;
    const target = NAMES[seed % 7], operand = NAMES[seed % 5];
    source += `${target}${line} = (${operand} + ${seed % 1000}) * ${seed % 37} - 'item ${line}';\n`;
  }
  return source;
}

function tokenize(source) {
  const tokens = [];
  let i = 0;
  while (i < source.length) {
    const c = source[i], start = i++;
    if (c === " " || c === "\n") continue;
    if (isDigit(c)) {
      while (i < source.length && isDigit(source[i])) i++;
      tokens.push({ kind: "number", text: source.slice(start, i) });
    } else if (isAlpha(c)) {
      while (i < source.length && (isAlpha(source[i]) || isDigit(source[i]))) i++;
      tokens.push({ kind: "name", text: source.slice(start, i) });
    } else if (c === "'") {
      let text = "";
      while (source[i] !== "'") text += source[i++];
      i++;
      tokens.push({ kind: "string", text });
    } else {
      tokens.push({ kind: "symbol", text: c });
    }
  }
  return tokens;
}

function render(tokens) {
  const parts = [];
  for (const token of tokens) {
    if (token.kind === "number") parts.push(String(Number(token.text) * 2));
    else if (token.kind === "name") parts.push(token.text.toUpperCase());
    else parts.push(`<${token.kind}:${token.text}>`);
  }
  return parts.join(" ");
}

function main(n) {
  let count = 0, checksum = 0;
  for (let seed = 1; seed <= n; seed++) {
    const tokens = tokenize(makeSource(seed));
    count += tokens.length;
    for (const c of render(tokens)) checksum = (checksum * 31 + c.charCodeAt(0)) % 1000003;
  }
  console.log(`${count} ${checksum}`);
}

main(Number(process.argv[2]));
