// The tour in Rust. toolchains.py says what each line must be.
use std::collections::HashSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

fn tour_files() -> io::Result<()> {
    fs::create_dir("/work/folder")?;
    fs::write("/work/folder/draft", (0..100000).map(|position| (position % 251) as u8).collect::<Vec<_>>())?;
    fs::rename("/work/folder/draft", "/work/folder/final")?;

    let mut file = fs::File::open("/work/folder/final")?;
    let mut data = Vec::new();
    file.seek(SeekFrom::Start(1000))?;
    file.read_to_end(&mut data)?;
    println!("file: {} bytes, sum {}", file.metadata()?.len(), data.iter().map(|&byte| u64::from(byte)).sum::<u64>());

    let mut names = Vec::new();
    for entry in fs::read_dir("/work")? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    println!("listing: {} entries, from {} to {}", names.len(), names[0], names[names.len() - 1]);
    fs::remove_dir_all("/work/folder")?;
    println!("removed: {}", matches!(fs::metadata("/work/folder"), Err(error) if error.kind() == io::ErrorKind::NotFound));
    Ok(())
}

fn main() -> io::Result<()> {
    println!("arguments: {}", env::args().skip(1).collect::<Vec<_>>().join("|"));
    println!("greeting: {}", env::var("GREETING").unwrap());
    println!("stdin: {} bytes", io::stdin().read_to_end(&mut Vec::new())?);
    tour_files()?;
    let (start, pause) = (Instant::now(), Duration::from_millis(20));
    thread::sleep(pause);
    println!("slept: {}", start.elapsed() >= pause);

    let is_prime = |number: &u32| (2..).take_while(|divisor| divisor * divisor <= *number).all(|divisor| number % divisor != 0);
    println!("primes: {}", (2..200000).filter(is_prime).collect::<HashSet<u32>>().len());
    process::exit(7)
}
