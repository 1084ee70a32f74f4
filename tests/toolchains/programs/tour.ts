// The tour in AssemblyScript, as far as its library goes: it has no files and no sleep.
console.log("arguments: " + process.argv.slice(1).join("|"));
console.log("greeting: " + process.env.get("GREETING"));
console.log(`stdin: ${process.stdin.read(new ArrayBuffer(100))} bytes`);

const composites = new Set<i32>();
let count = 0;
for (let number = 2; number < 200000; number++) {
    if (composites.has(number)) continue;
    count++;
    for (let multiple = 2 * number; multiple < 200000; multiple += number) composites.add(multiple);
}
console.log(`primes: ${count}`);
process.exit(7);
