//! The metrics that every Prometheus client has about its process. Without Linux's `/proc`, only the time of the start.

use std::fs;

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Counter, Gauge};

/// The unit of the times in `/proc`, whatever the kernel's own clock.
const TICKS_PER_SECOND: f64 = 100.0;

pub(super) fn gather(started: jiff::Timestamp) -> Vec<MetricFamily> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let bytes = |field: &str| {
        let kilobytes = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"))?;
        Some(kilobytes.trim().parse::<f64>().ok()? * 1024.0)
    };
    let open_files = fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as f64);
    let gauges = [
        ("process_start_time_seconds", "When the server was started.", Some(started.as_second() as f64)),
        ("process_resident_memory_bytes", "Memory in use.", bytes("VmRSS:")),
        ("process_virtual_memory_bytes", "Address space in use.", bytes("VmSize:")),
        ("process_open_fds", "Open file descriptors.", open_files),
    ];
    let gauges = gauges.into_iter().filter_map(|(name, help, value)| {
        let gauge = Gauge::new(name, help).ok()?;
        gauge.set(value?);
        Some(gauge.collect())
    });
    gauges.chain(processor_time()).flatten().collect()
}

fn processor_time() -> Option<Vec<MetricFamily>> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    // `utime` and `stime`, counted from behind the program's name, which may have spaces.
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let seconds = Counter::new("process_cpu_seconds_total", "Processor time.").ok()?;
    seconds.inc_by(ticks.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / TICKS_PER_SECOND);
    Some(seconds.collect())
}
