//! One process for each case, which answers with its exit status:
//! `maycrawl conform -- texting-robots-adapter {robots} {agent} {url}`

use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().collect();
    let [_, file, agent, url] = &words[..] else { panic!("pass FILE AGENT URL") };
    let robot = texting_robots::Robot::new(agent, &std::fs::read(file).unwrap()).unwrap();
    ExitCode::from(u8::from(!robot.allowed(url)))
}
