//! Redis's clock cannot be moved, so tests bring every due time and expiry nearer instead.

use std::cell::RefCell;

use redis::{Connection, FromRedisValue};

use crate::support::RedisServer;

/// The keys of one namespace. Its nodes serve `default`, and perhaps `urgent`.
pub struct Keyspace {
    connection: RefCell<Connection>,
    pub prefix: String,
}

const TIMED_SETS: [&str; 3] = ["schedule", "retry", "reverk:todo"];

impl Keyspace {
    pub fn new(redis: &RedisServer, prefix: &str) -> Self {
        Self { connection: redis.connection().into(), prefix: prefix.to_owned() }
    }

    pub fn query<T: FromRedisValue>(&self, words: &[&str]) -> T {
        redis::Cmd::new().arg(words).query(&mut self.connection.borrow_mut()).unwrap()
    }

    /// Whether no node has anything to do now. It is one script, so that a job on the move cannot
    /// be missed.
    pub fn is_idle(&self, is_served: bool) -> bool {
        const COUNT_WORK: &str = "
            local prefix, time = ARGV[1], redis.call('TIME')
            local now, count = time[1] + time[2] / 1e6, 0
            for i = 3, #ARGV do count = count + redis.call('ZCOUNT', prefix .. ARGV[i], 0, now + 0.5) end
            count = count + #redis.call('KEYS', prefix .. 'inprogress:*')
            if ARGV[2] == 'false' then return count end
            return count + redis.call('EXISTS', prefix .. 'queue:default', prefix .. 'queue:urgent')
              + redis.call('ZCOUNT', prefix .. 'reverk:group-turns:default', 0, (now + 1) * 1e6)";
        let words = ["EVAL", COUNT_WORK, "0", &self.prefix, &is_served.to_string()];
        self.query::<u64>(&[&words[..], &TIMED_SETS].concat()) == 0
    }

    /// The seconds until the next job, timer, hold or rate is due.
    pub fn next_wait(&self) -> Option<f64> {
        let first = |set: &str| {
            let words = ["ZRANGE", &format!("{}{set}", self.prefix), "0", "0", "WITHSCORES"];
            self.query::<Vec<(Vec<u8>, f64)>>(&words).pop().map(|(_, due)| due)
        };
        let turn = first("reverk:group-turns:default").map(|micros| micros / 1e6);
        let (seconds, micros): (f64, f64) = self.query(&["TIME"]);
        let now = seconds + micros / 1e6;
        let times = TIMED_SETS.into_iter().filter_map(first).chain(turn.filter(|due| *due > now));
        times.map(|due| due - now).reduce(f64::min)
    }

    /// Whole seconds keep the length of every time, and so of the records that hold them.
    pub fn age(&self, seconds: u64) {
        const AGE: &str = r#"
            local prefix, seconds = ARGV[1], tonumber(ARGV[2])
            local function age_set(name, unit)
              for _, member in ipairs(redis.call('ZRANGE', prefix .. name, 0, -1)) do
                redis.call('ZINCRBY', prefix .. name, string.format('%.0f', -seconds * unit), member)
              end
            end
            local function aged(text, field, unit)
              return (string.gsub(text, '(' .. field .. ')(%d+)', function(name, time)
                return name .. string.format('%.0f', time - seconds * unit)
              end))
            end
            local function age_list(key, change)
              for i, entry in ipairs(redis.call('LRANGE', key, 0, -1)) do
                redis.call('LSET', key, i - 1, change(entry))
              end
            end

            for i = 3, #ARGV do age_set(ARGV[i], 1) end
            age_set('reverk:group-turns:default', 1e6)
            age_set('reverk:group-holds:default', 1e6)
            -- A reaper deletes these, but only once its node has lived for a while.
            age_set('reverk:expiries', 1000)
            local now_ms = redis.call('TIME')[1] .. '000'
            for _, key in ipairs(redis.call('ZRANGEBYSCORE', prefix .. 'reverk:expiries', 0, now_ms + 1000)) do
              redis.call('DEL', key)
              redis.call('ZREM', prefix .. 'reverk:expiries', key)
            end
            for _, key in ipairs(redis.call('KEYS', prefix .. '*')) do
              if string.find(key, 'reverk:status:', 1, true) then
                local record = aged(aged(redis.call('GET', key), '"due":"', 1), '"touched_ms":', 1000)
                if string.find(record, '"debounced"', 1, true) then
                  local state, created_at, rest = struct.unpack('<Bd', record)
                  record = struct.pack('<Bd', state, created_at - seconds * 1e6) .. string.sub(record, rest)
                end
                redis.call('SET', key, record, 'KEEPTTL')
              elseif string.find(key, 'reverk:steps:', 1, true) then
                for _, field in ipairs(redis.call('HKEYS', key)) do
                  redis.call('HSET', key, field, aged(redis.call('HGET', key, field), 'pending %d+ %d+ ', 1e6))
                end
              elseif string.find(key, 'reverk:group:', 1, true) then
                age_list(key, function(job) return aged(aged(job, '"expires_at":', 1), '"holding_since":', 1) end)
              elseif string.find(key, 'reverk:group-rate-log:', 1, true) then
                age_list(key, function(start) return string.format('%.0f', start - seconds * 1e6) end)
              end
              local left = redis.call('PTTL', key)
              if left > 0 then redis.call('PEXPIRE', key, string.format('%.0f', math.max(0, left - seconds * 1000))) end
            end"#;
        let words = ["EVAL", AGE, "0", &self.prefix, &seconds.to_string()];
        self.query::<()>(&[&words[..], &TIMED_SETS].concat());
    }
}
