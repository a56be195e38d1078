# Times `push_bulk` of JOBS jobs, in the calls of 1,000 that Sidekiq recommends.

require_relative "jobs"

PER_CALL = 1000
args = Array.new(PER_CALL) { [""] }
Sidekiq.redis(&:ping)

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
(Integer(ARGV.fetch(0)) / PER_CALL).times { Sidekiq::Client.push_bulk("class" => Noop, "args" => args) }
puts "seconds #{Process.clock_gettime(Process::CLOCK_MONOTONIC) - started}"
