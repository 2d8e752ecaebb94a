//! Runs one row in turns, as tools/compare/programs.py describes.
mod rows;

use std::time::Instant;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    assert!(arguments.len() == 3, "usage: run WORKERS ROW");
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(arguments[1].parse().expect("WORKERS is a number"))
        .enable_time()
        .build()
        .expect("the runtime starts");
    println!("{}", option_env!("PEER_VERSION").unwrap_or("tokio"));
    for line in std::io::stdin().lines() {
        let seconds: f64 = line.unwrap().parse().expect("a turn is a number of seconds");
        let start = Instant::now();
        let (name, mut sum) = rows::round(&runtime, &arguments[2]);
        let mut rounds = 1.0;
        while start.elapsed().as_secs_f64() < seconds {
            sum += rows::round(&runtime, &arguments[2]).1;
            rounds += 1.0;
        }
        println!("{{\"{name}\": {}}}", sum / rounds);
    }
}
