//! One process for all cases, which speaks the oracle protocol:
//! `maycrawl conform -- fast-robots-adapter`

use base64::prelude::*;
use serde_json::{Value, json};
use url::{Position, Url};

fn main() {
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let body = match request["robots"].as_str() {
            Some(text) => text.into(),
            None => BASE64_STANDARD.decode(request["robots_base64"].as_str().unwrap()).unwrap(),
        };
        // fast-robots takes only UTF-8, and paths.
        let text = String::from_utf8_lossy(&body);
        let robots = fast_robots::RobotsTxt::parse(&text);
        let allows = |url: &Value| {
            let url = Url::parse(url.as_str().unwrap()).unwrap();
            let path = &url[Position::BeforePath..Position::AfterQuery];
            robots.is_allowed(request["agents"][0].as_str().unwrap(), path)
        };
        let allowed: Vec<bool> = request["urls"].as_array().unwrap().iter().map(allows).collect();
        println!("{}", json!({"id": request["id"], "allowed": allowed}));
    }
}
