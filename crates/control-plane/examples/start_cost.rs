//! Prints what a control plane in process costs, as one line of JSON. It needs Linux.
//!
//! ```text
//! cargo run --release -p keelson-control-plane --example start_cost
//! ```

use std::error::Error;
use std::time::{Duration, Instant};

use keelson_control_plane::ControlPlane;
use serde_json::{Value, json};

const FURTHER_SERVERS: usize = 10;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    println!("{}", measure().await?);
    Ok(())
}

/// A server, and what it took in milliseconds.
struct Start {
    _plane: ControlPlane,
    /// Until it was ready.
    wall: f64,
    cpu: f64,
    /// Until its controllers had nothing left to do.
    settled_cpu: f64,
}

async fn measure() -> Result<Value, Box<dyn Error>> {
    let first = start().await?;
    let (before, mut further) = (resident_megabytes()?, Vec::new());
    for _ in 0..FURTHER_SERVERS {
        further.push(start().await?);
    }
    let rounded = |figure: f64| (figure * 10.0).round() / 10.0;
    let median = |figure: fn(&Start) -> f64| {
        let mut all: Vec<_> = further.iter().map(figure).collect();
        all.sort_by(f64::total_cmp);
        rounded(all[FURTHER_SERVERS / 2])
    };
    Ok(json!({
        "first_start_ms": rounded(first.wall),
        "first_start_cpu_ms": rounded(first.cpu),
        "first_rss_mb": rounded(before),
        "further_start_ms": median(|start| start.wall),
        "further_start_cpu_ms": median(|start| start.cpu),
        "further_settled_cpu_ms": median(|start| start.settled_cpu),
        "further_rss_mb": rounded((resident_megabytes()? - before) / FURTHER_SERVERS as f64),
    }))
}

async fn start() -> Result<Start, Box<dyn Error>> {
    let (cpu_before, began) = (cpu_milliseconds()?, Instant::now());
    let plane = ControlPlane::start().await?;
    let (wall, cpu) = (began.elapsed().as_secs_f64() * 1e3, cpu_milliseconds()? - cpu_before);
    let mut settled = 0.0;
    loop {
        tokio::time::sleep(Duration::from_millis(10)).await;
        let earlier = std::mem::replace(&mut settled, cpu_milliseconds()?);
        if settled - earlier < 1.0 {
            return Ok(Start { _plane: plane, wall, cpu, settled_cpu: settled - cpu_before });
        }
    }
}

/// Of this thread, on which all the servers run.
fn cpu_milliseconds() -> Result<f64, Box<dyn Error>> {
    // The kernel brings the figure up to date when it schedules.
    std::thread::yield_now();
    let figures = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(figures.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e6)
}

fn resident_megabytes() -> Result<f64, Box<dyn Error>> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or_default();
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_server_is_cheap_and_its_memory_serves_the_next() {
    let cost = measure().await.unwrap();
    println!("{cost}");
    let figure = |name: &str| cost[name].as_f64().unwrap();
    assert!(figure("further_start_cpu_ms") < 300.0 && figure("further_rss_mb") < 10.0, "{cost}");

    let before = resident_megabytes().unwrap();
    for _ in 0..FURTHER_SERVERS {
        start().await.unwrap();
    }
    let growth = resident_megabytes().unwrap() - before;
    assert!(growth < 3.0 * figure("further_rss_mb"), "dropped servers left {growth} MB behind");
}
