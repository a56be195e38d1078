# The Ruby half of the fleet. Its jobs have the names and output of those in examples/worker.rs.

require "json"
require "sidekiq"
require "sidekiq/api"

$stdout.sync = true
Redis.silence_deprecations = true

class Echo
  include Sidekiq::Worker

  def perform(*args)
    puts "echo #{JSON.generate(args)}"
  end
end

class Fail
  include Sidekiq::Worker

  def perform(message, *)
    raise message
  end
end

# What Sidekiq's poller does every few seconds.
def poll
  require "sidekiq/scheduled"
  Sidekiq::Scheduled::Enq.new.enqueue_jobs
  nil
end

# The text of a page of Sidekiq's dashboard.
def page(path)
  require "rack/mock"
  require "sidekiq/web"
  response = Rack::MockRequest.new(Sidekiq::Web).get(path, "rack.session" => {})
  raise "#{path} answered #{response.status}" unless response.ok?
  response.body.force_encoding("UTF-8")
end
