//! A child process whose process group is killed on drop and on Ctrl-C.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

const MAX_LINE_BYTES: u64 = 1 << 20;
const MAX_EXCERPT_BYTES: usize = 200;

/// The id of the process that Ctrl-C has to kill.
static RUNNING: Mutex<Option<u32>> = Mutex::new(None);

pub struct Process {
    pub child: Child,
    last_error_line: Arc<Mutex<Vec<u8>>>,
    error_reader: JoinHandle<()>,
}

impl Process {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| {
            let _ = ctrlc::set_handler(kill_and_exit);
        });
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        // Lock before spawning, so that the Ctrl-C handler cannot miss the new process.
        let mut running = lock(&RUNNING);
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        *running = Some(child.id());

        let stderr = child.stderr.take().expect("standard error is piped");
        let last_error_line = Arc::new(Mutex::new(Vec::new()));
        let last_line = Arc::clone(&last_error_line);
        let error_reader = thread::spawn(move || {
            for line in read_lines(stderr).filter(|line| !line.trim_ascii().is_empty()) {
                *lock(&last_line) = line;
            }
        });
        Ok(Self { child, last_error_line, error_reader })
    }

    /// Formats the exit status and the last line of standard error.
    pub fn describe_exit(&mut self) -> String {
        let status_text = match self.child.wait_timeout(Duration::from_millis(500)) {
            Ok(Some(status)) => status.to_string(),
            _ => "closed its output".to_owned(),
        };
        // Its own children may be holding standard error open.
        kill_group(self.child.id());
        let start = Instant::now();
        while !self.error_reader.is_finished() && start.elapsed() < Duration::from_millis(100) {
            thread::sleep(Duration::from_micros(200));
        }
        let last_line = excerpt(&lock(&self.last_error_line));
        if last_line.is_empty() { status_text } else { format!("{status_text}; {last_line}") }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        kill_group(self.child.id());
        *lock(&RUNNING) = None;
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn kill_and_exit() {
    // The lock is held until the exit, so that no further process starts.
    let running = lock(&RUNNING);
    if let Some(leader) = *running {
        kill_group(leader);
    }
    std::process::exit(130);
}

/// Kills the process `leader` and its descendants.
fn kill_group(leader: u32) {
    #[cfg(unix)]
    if let Some(group) = rustix::process::Pid::from_raw(leader as i32) {
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
    #[cfg(windows)]
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output();
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Splits `stream` into lines, and lines over [`MAX_LINE_BYTES`] into chunks.
pub fn read_lines(stream: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut stream = BufReader::new(stream);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        match stream.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => None,
            Ok(_) => Some(line),
        }
    })
}

/// Truncates and escapes process output for use in a message.
pub fn excerpt(text: &[u8]) -> String {
    let text = text.trim_ascii();
    maycrawl::printable(&text[..text.len().min(MAX_EXCERPT_BYTES)]).into_owned()
}
