// Asks one query in the current folder. It writes its key and its query, says so, and reads the reply once its input ends.
// The arguments are the bindings' file, `integers` or `reals`, and the values.
const fs = require("node:fs");

const [bindings, kind, ...words] = process.argv.slice(2);
const { Owner } = require(bindings);
const values = kind === "reals" ? Float64Array.from(words) : BigInt64Array.from(words);

const owner = new Owner(fs.readFileSync("plan"));
fs.writeFileSync("key", owner.evaluation_key());
fs.writeFileSync("query", owner[`encrypt_${kind}`](values));
console.log("asked");

process.stdin.resume().on("end", () => {
  console.log(owner[`decrypt_${kind}`](fs.readFileSync("reply")).join("\n"));
});
