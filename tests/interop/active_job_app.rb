# The same half of the fleet, with ActiveJob on top.

require_relative "app"
require "active_job"

ActiveJob::Base.queue_adapter = :sidekiq
ActiveJob::Base.logger = Logger.new(nil)

module Billing
  class InvoiceJob < ActiveJob::Base
    def perform(order, currency:)
      puts "invoice #{order} #{currency}"
    end
  end
end
