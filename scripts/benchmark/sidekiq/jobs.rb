# Sidekiq's jobs and settings for the benchmark. `contenders.py` describes what they read and print.

require "sidekiq"

$stdout.sync = true
Redis.sadd_returns_boolean = false if Redis.respond_to?(:sadd_returns_boolean=)
Sidekiq.logger.level = Logger::WARN # The default logs two lines a job.
Sidekiq.configure_server { |config| config.redis = {driver: :hiredis} }
Sidekiq.configure_client { |config| config.redis = {driver: :hiredis} }

class Noop
  include Sidekiq::Worker

  EXPECTED = ENV["BENCH_JOBS"].to_i
  LOCK = Mutex.new
  @@ran = 0

  def perform(_padding)
    puts "ran #{EXPECTED}" if LOCK.synchronize { @@ran += 1 } == EXPECTED
  end
end

class Stamp
  include Sidekiq::Worker

  def perform(sent_us)
    puts "waited #{Process.clock_gettime(Process::CLOCK_REALTIME, :microsecond) - sent_us}"
  end
end
