//! The ACL rules of docs/operating/servers.md, read from the page so that it cannot go stale.

use crate::support::RedisServer;

const SERVERS_PAGE: &str = include_str!("../../../docs/operating/servers.md");

/// Creates the documented user, or adds rules to it.
pub fn add_documented_user(redis: &RedisServer, more: &[String]) {
    let mut words = vec!["ACL", "SETUSER", "reverk"];
    words.extend(documented_acl_rules().into_iter().map(|rule| rule.trim_matches('\'')));
    words.extend(more.iter().map(String::as_str));
    redis.run(&words);
}

/// The rules in a block of docs/operating/servers.md that starts with `ACL SETUSER reverk`.
pub fn documented_acl_rules() -> Vec<&'static str> {
    let (_, block) = SERVERS_PAGE.split_once("ACL SETUSER reverk ").expect("the page has the user");
    block.split("```").next().unwrap().split_whitespace().filter(|word| *word != "\\").collect()
}

/// The further rules in the row of the page's table that starts with `need`.
pub fn documented_acl_rules_for(need: &str) -> Vec<String> {
    let start = format!("| {need}");
    let row = SERVERS_PAGE.lines().find(|line| line.starts_with(&start) && line.contains("`+"));
    let (_, rules) = row.expect("the page has the row").split_once("`+").unwrap();
    let rules = format!("+{}", rules.split('`').next().unwrap()).replace("\\|", "|");
    rules.split(' ').map(str::to_owned).collect()
}
