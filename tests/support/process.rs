//! A child process whose output is captured, and which does not outlive its test.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use super::wait::{wait_for, wait_until};

/// Killed on drop. If the test is failing by then, the end of its output is shown.
pub struct Process {
    name: String,
    child: Mutex<Child>,
    stdout: Capture,
    stderr: Capture,
}

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Process {
        match Process::try_spawn(command) {
            Ok(process) => process,
            Err(error) => panic!("cannot run {:?}: {error}", command.get_program()),
        }
    }

    pub fn try_spawn(command: &mut Command) -> io::Result<Process> {
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let program = Path::new(command.get_program()).file_name();
        Ok(Process {
            name: format!("{}[{}]", program.unwrap_or_default().display(), child.id()),
            stdout: Capture::start(child.stdout.take().expect("stdout is piped")),
            stderr: Capture::start(child.stderr.take().expect("stderr is piped")),
            child: Mutex::new(child),
        })
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().id()
    }

    /// The lines printed to standard output so far.
    pub fn stdout(&self) -> Vec<String> {
        self.stdout.lines.lock().clone()
    }

    /// The lines printed to standard error so far.
    pub fn stderr(&self) -> Vec<String> {
        self.stderr.lines.lock().clone()
    }

    /// How many lines of standard output start with `prefix`.
    pub fn count_lines(&self, prefix: &str) -> usize {
        let lines = self.stdout.lines.lock();
        lines.iter().filter(|line| line.starts_with(prefix)).count()
    }

    /// Whether exactly this line is in standard output.
    pub fn printed(&self, line: &str) -> bool {
        self.stdout.lines.lock().iter().any(|seen| seen == line)
    }

    /// Whether some line of standard error contains `text`.
    pub fn logged(&self, text: &str) -> bool {
        let lines = self.stderr.lines.lock();
        lines.iter().any(|line| line.contains(text))
    }

    #[track_caller]
    pub fn wait_for_line(&self, line: &str) {
        let what = format!("{} to print {line:?}", self.name);
        wait_until(&what, || self.printed(line));
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        let what = format!("{} to log {text:?}", self.name);
        wait_until(&what, || self.logged(text));
    }

    /// `None` while the process is running or frozen.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().try_wait().expect("the child is ours")
    }

    pub fn is_running(&self) -> bool {
        self.exit_status().is_none()
    }

    /// Waits for the process to end and for the last of its output.
    #[track_caller]
    pub fn wait_for_exit(&self) -> ExitStatus {
        wait_for(&format!("{} to exit", self.name), || {
            let drained = self.stdout.reader.is_finished() && self.stderr.reader.is_finished();
            self.exit_status().filter(|_| drained)
        })
    }

    /// Sends SIGKILL and waits for the process to end.
    #[track_caller]
    pub fn kill(&self) {
        self.child.lock().kill().expect("the child is ours");
        self.wait_for_exit();
    }

    /// Sends SIGTERM and returns at once.
    #[track_caller]
    pub fn terminate(&self) {
        self.signal("TERM");
    }

    /// Sends SIGTERM and waits for the process to end.
    #[track_caller]
    pub fn stop(&self) -> ExitStatus {
        self.terminate();
        self.wait_for_exit()
    }

    #[track_caller]
    pub fn freeze(&self) {
        self.signal("STOP");
    }

    #[track_caller]
    pub fn thaw(&self) {
        self.signal("CONT");
    }

    /// Sends the signal of this name, such as `INT`.
    #[track_caller]
    pub fn signal(&self, name: &str) {
        // While the lock is held nobody collects the child, so its pid cannot be reused.
        let mut child = self.child.lock();
        if let Some(status) = child.try_wait().expect("the child is ours") {
            panic!("cannot send SIG{name}: {} ended with {status}", self.name);
        }
        // The shell's builtin, because small images have no `kill` program.
        let sent =
            Command::new("sh").args(["-c", &format!("kill -s {name} {}", child.id())]).status();
        assert!(sent.is_ok_and(|s| s.success()), "cannot send SIG{name}");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = self.child.get_mut();
        let _ = child.kill();
        let _ = child.wait();
        if thread::panicking() {
            self.stdout.show_tail(&format!("{} stdout", self.name));
            self.stderr.show_tail(&format!("{} stderr", self.name));
        }
    }
}

struct Capture {
    lines: Arc<Mutex<Vec<String>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn start(pipe: impl Read + Send + 'static) -> Capture {
        let lines = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&lines);
        let reader = thread::spawn(move || {
            for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line).into_owned();
                sink.lock().push(line);
            }
        });
        Capture { lines, reader }
    }

    fn show_tail(&self, title: &str) {
        let lines = self.lines.lock();
        for line in &lines[lines.len().saturating_sub(25)..] {
            eprintln!("{title}: {line:.400}");
        }
    }
}
