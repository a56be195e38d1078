//! Reads settings from environment variables.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::settings::{
    GRACE_MS, HEARTBEAT_MS, SHARDS, STACK_BYTES, THREADS, WEIGHTS, check_queues,
};
use super::{Config, Dialect, Settings, names};
use crate::error::{Error, Result};
use crate::text::Printable;

const KNOWN: &[&str] = &[
    "REDIS_URL",
    "REVERK_ALLOW_EVICTION",
    "REVERK_DIALECT",
    "REVERK_DISCONNECT_GRACE_MS",
    "REVERK_HEARTBEAT_MS",
    "REVERK_MAX_JOB_BYTES",
    "REVERK_NAMESPACE",
    "REVERK_NODE_ID",
    "REVERK_QUEUES",
    "REVERK_QUEUE_THREADS",
    "REVERK_SCHEDULE_OWN_QUEUES",
    "REVERK_SENTINELS",
    "REVERK_SHARDS",
    "REVERK_SHUTDOWN_TIMEOUT_MS",
    "REVERK_SIDEKIQ_PRESENCE",
    "REVERK_STACK_BYTES",
    "REVERK_STRICT_ORDER",
    "REVERK_THREADS",
    "REVERK_TLS_CA_FILE",
    "REVERK_TLS_CERT_FILE",
    "REVERK_TLS_INSECURE",
    "REVERK_TLS_KEY_FILE",
    "REVERK_TRIM_DEAD",
    "REVERK_WAIT_REPLICAS",
    "REVERK_WEB_PASSWORD",
];

/// The variables that concern us.
pub(crate) struct Variables(BTreeMap<String, OsString>);

impl Config {
    /// Reads `REDIS_URL` and the `REVERK_*` variables.
    pub fn from_env() -> Result<Self> {
        Variables::from_env().config()
    }
}

impl Variables {
    pub fn from_env() -> Self {
        let ours = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            (name == "REDIS_URL" || name.starts_with("REVERK_")).then_some((name, value))
        });
        let variables = Self(ours.collect());
        for name in variables.unknown() {
            log::warn!("{} is not a setting of reverk, and is ignored", Printable(name));
        }
        variables
    }

    fn unknown(&self) -> impl Iterator<Item = &String> {
        self.0.keys().filter(|name| !KNOWN.contains(&name.as_str()) && !self.is_service_link(name))
    }

    /// For a Service `reverk-web`, Kubernetes gives every pod `REVERK_WEB_SERVICE_HOST`, and more
    /// that begin with `REVERK_WEB_SERVICE_` and `REVERK_WEB_PORT`.
    fn is_service_link(&self, name: &str) -> bool {
        let services = self.0.keys().filter_map(|other| other.strip_suffix("_SERVICE_HOST"));
        services
            .filter_map(|service| name.strip_prefix(service))
            .any(|rest| rest.starts_with("_SERVICE_") || rest.starts_with("_PORT"))
    }

    pub fn config(&self) -> Result<Config> {
        let mut config = self.text("REDIS_URL")?.map_or_else(Config::default, Config::new);
        config.namespace = self.read("REVERK_NAMESPACE", |text| {
            names::check("namespace", text).map(|()| text.to_owned())
        })?;
        config.sentinels =
            items(self.text("REVERK_SENTINELS")?.unwrap_or("")).map(Into::into).collect();
        config.tls.ca = self.text("REVERK_TLS_CA_FILE")?.map(Into::into);
        config.tls.cert = self.text("REVERK_TLS_CERT_FILE")?.map(Into::into);
        config.tls.key = self.text("REVERK_TLS_KEY_FILE")?.map(Into::into);
        self.set(&mut config.tls_insecure, "REVERK_TLS_INSECURE", flag)?;
        self.set(&mut config.allow_eviction, "REVERK_ALLOW_EVICTION", flag)?;
        self.set(&mut config.shards, "REVERK_SHARDS", |text| number(text, SHARDS))?;
        self.set(&mut config.dialect, "REVERK_DIALECT", dialect)?;
        self.set(&mut config.heartbeat, "REVERK_HEARTBEAT_MS", |text| {
            number(text, HEARTBEAT_MS).map(Duration::from_millis)
        })?;
        self.set(&mut config.max_job_bytes, "REVERK_MAX_JOB_BYTES", |text| {
            number(text, 1..=512 << 20)
        })?;
        self.set(&mut config.wait_replicas, "REVERK_WAIT_REPLICAS", |text| number(text, 0..=100))?;
        Ok(config)
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        self.set(&mut settings.threads, "REVERK_THREADS", |text| number(text, THREADS))?;
        let grace = self.read("REVERK_DISCONNECT_GRACE_MS", |text| match flag(text) {
            Ok(false) => Ok(None),
            _ => number(text, GRACE_MS).map(|millis| Some(Duration::from_millis(millis))),
        })?;
        settings.disconnect_grace = grace.flatten();
        settings.stack_bytes = self.read("REVERK_STACK_BYTES", |text| number(text, STACK_BYTES))?;
        self.set(&mut settings.dead.is_trimmed, "REVERK_TRIM_DEAD", flag)?;
        self.set(&mut settings.schedule_own_queues, "REVERK_SCHEDULE_OWN_QUEUES", flag)?;
        self.set(&mut settings.queues, "REVERK_QUEUES", queues)?;
        self.set(&mut settings.strict_order, "REVERK_STRICT_ORDER", flag)?;
        self.set(&mut settings.queue_threads, "REVERK_QUEUE_THREADS", queue_threads)?;
        self.set(&mut settings.sidekiq_presence, "REVERK_SIDEKIQ_PRESENCE", flag)?;
        self.set(&mut settings.shutdown_timeout, "REVERK_SHUTDOWN_TIMEOUT_MS", |text| {
            number(text, 0..=u32::MAX.into()).map(Duration::from_millis)
        })?;
        settings.node_id = self
            .read("REVERK_NODE_ID", |text| names::check_node_id(text).map(|()| text.to_owned()))?;
        Ok(settings)
    }

    /// The value without the spaces around it. An empty value counts as unset.
    fn text(&self, name: &str) -> Result<Option<&str>> {
        let Some(value) = self.0.get(name) else { return Ok(None) };
        let text =
            value.to_str().ok_or_else(|| Error::config(format!("{name} is not UTF-8 text")))?;
        Ok(Some(text.trim()).filter(|text| !text.is_empty()))
    }

    fn read<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        parse(text)
            .map(Some)
            .map_err(|error| error.context(format!("{name}=\"{}\"", Printable(text))))
    }

    fn set<T>(&self, place: &mut T, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<()> {
        if let Some(value) = self.read(name, parse)? {
            *place = value;
        }
        Ok(())
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn number<T: TryFrom<u64>>(text: &str, range: RangeInclusive<u64>) -> Result<T> {
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    number.and_then(|number| T::try_from(number).ok()).ok_or_else(|| {
        Error::config(format!("expected a whole number from {} to {}", range.start(), range.end()))
    })
}

fn flag(text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(Error::config("expected true or false (or yes, no, on, off, 1, 0)")),
    }
}

fn dialect(text: &str) -> Result<Dialect> {
    match text.to_ascii_lowercase().as_str() {
        "sidekiq" => Ok(Dialect::Sidekiq),
        "verk" => Ok(Dialect::Verk),
        _ => Err(Error::config("expected sidekiq or verk")),
    }
}

fn queues(list: &str) -> Result<Vec<(String, u32)>> {
    let queue = |item: &str| {
        let (name, weight) = item.split_once('=').unwrap_or((item, "1"));
        let weight = number(weight, WEIGHTS)
            .map_err(|error| error.context("the weight, as in critical=5,default"))?;
        Ok((name.trim().to_owned(), weight))
    };
    let queues = items(list).map(queue).collect::<Result<Vec<_>>>()?;
    check_queues(&queues)?;
    Ok(queues)
}

fn queue_threads(list: &str) -> Result<BTreeMap<String, usize>> {
    let cap = |item: &str| {
        let (name, threads) = item.split_once('=').unwrap_or((item, ""));
        names::check_queue(name.trim())?;
        let threads = number(threads, THREADS)
            .map_err(|error| error.context("the number of threads, as in reports=2"))?;
        Ok((name.trim().to_owned(), threads))
    };
    items(list).map(cap).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::config::Address;

    fn variables(pairs: &[(&str, &str)]) -> Variables {
        Variables(pairs.iter().map(|(name, value)| (name.to_string(), value.into())).collect())
    }

    #[test]
    fn forgives_spaces_case_and_trailing_commas() {
        let variables = variables(&[
            ("REVERK_QUEUES", " critical = 5 , default=2,low, "),
            ("REVERK_STRICT_ORDER", " TRUE"),
            ("REVERK_QUEUE_THREADS", "low=2,"),
            ("REVERK_DIALECT", "Verk "),
            ("REVERK_THREADS", " "),
        ]);
        let settings = variables.settings().unwrap();
        let expected = [("critical".into(), 5), ("default".into(), 2), ("low".into(), 1)];
        assert_eq!(settings.queues, expected);
        assert_eq!(settings.queue_threads["low"], 2);
        assert_eq!(settings.threads, 10);
        assert!(settings.strict_order);
        assert_eq!(variables.config().unwrap().dialect, Dialect::Verk);
    }

    #[test]
    fn a_bad_value_is_named_with_its_variable_and_what_is_accepted() {
        for (name, value, accepted) in [
            ("REVERK_THREADS", "0", "1 to 4096"),
            ("REVERK_THREADS", "ten", "1 to 4096"),
            ("REVERK_DISCONNECT_GRACE_MS", "1", "100 to 3600000"),
            ("REVERK_SHARDS", "65", "1 to 64"),
            ("REVERK_STACK_BYTES", "8", "262144 to 1073741824"),
            ("REVERK_QUEUES", "a=0", "1 to 1000000"),
            ("REVERK_QUEUES", "a,a", "name it once"),
            ("REVERK_QUEUES", "=2", "at least one character"),
            ("REVERK_QUEUE_THREADS", "reports", "reports=2"),
            ("REVERK_STRICT_ORDER", "maybe", "true or false"),
            ("REVERK_NODE_ID", "a:b", "without a colon"),
            ("REVERK_DIALECT", "ruby", "sidekiq or verk"),
            ("REVERK_HEARTBEAT_MS", "-5", "10 to 3600000"),
        ] {
            let variables = variables(&[(name, value)]);
            let message = variables.config().and(variables.settings()).unwrap_err().to_string();
            assert!([name, value, accepted].iter().all(|part| message.contains(part)), "{message}");
        }
    }

    #[cfg(unix)]
    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn any_bytes_give_valid_settings_or_an_error_that_names_the_variable(
            name in proptest::sample::select(KNOWN),
            value in prop_oneof![
                any::<Vec<u8>>(),
                "(redis://|unix://)?[a-c0-9=, :@/?#\\[\\]%é-]{0,16}".prop_map(String::into_bytes),
            ],
        ) {
            use std::os::unix::ffi::OsStringExt;
            let variables = Variables([(name.to_owned(), OsString::from_vec(value))].into());
            let read = variables.config().and_then(|config| {
                Address::of_server(&config.url)?;
                config.sentinels.iter().try_for_each(|item| Address::of_sentinel(item, &Default::default()).map(drop))?;
                Ok((variables.settings()?, config))
            });
            match read {
                Ok((settings, config)) => prop_assert!(settings.check(&config).is_ok()),
                Err(error) => {
                    prop_assert!(error.to_string().contains(name), "{error}");
                    prop_assert!(!error.to_string().contains(char::is_control), "{error}");
                }
            }
        }
    }
}
