// Compiles regular expressions, searches a log with them, and tallies what they capture.
use regex::Regex;
use std::collections::BTreeMap;
use std::fmt::Write;

const PATTERNS: [&str; 4] = [
    r"(\w+)@(?:\w+\.)+org",
    r"(\d{1,3})\.\d{1,3}\.\d{1,3}\.\d{1,3}",
    r"(?i)\b(warning|error|straße)\b",
    r#""(?:GET|POST) /([^/ ]*)[^ ]*" [45]\d\d"#,
];
const WORDS: [&str; 7] = ["alpha", "Warning", "beta", "ERROR", "gamma", "Straße", "delta"];

fn log(mut seed: u32) -> String {
    let mut next = |bound: u32| {
        seed = seed.wrapping_mul(1664525).wrapping_add(1013904223);
        (seed >> 8) % bound
    };
    let mut text = String::new();
    for _ in 0..1000 {
        let [user, host, page] = [(); 3].map(|_| WORDS[next(7) as usize]);
        let method = ["GET", "POST", "HEAD"][next(3) as usize];
        write!(text, "{}.{}.0.{} {user}{}@{host}.org ", next(256), next(256), next(256), next(50)).unwrap();
        writeln!(text, "\"{method} /{page}/{}\" {}", next(10000), 200 + next(350)).unwrap();
    }
    text
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(1, |word| word.parse().unwrap());
    let mut tally = BTreeMap::<String, u32>::new();
    for round in 0..rounds {
        let text = log(round);
        for pattern in PATTERNS {
            for found in Regex::new(pattern).unwrap().captures_iter(&text) {
                *tally.entry(found[1].to_lowercase()).or_default() += 1;
            }
        }
    }
    println!("{tally:?}");
}
