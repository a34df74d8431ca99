# Writes the format that src/checks/reports/formats/json-lines.ts reads. Unlike a formatter, a listener leaves RSpec's
# default formatter in place.
module RalphRSpecListener
  STATUSES = { passed: 'passed', failed: 'failed', pending: 'skipped' }.freeze
  FILE = File.join(__dir__, '..', "#{(Time.now.to_f * 1000).to_i}-#{Process.pid}.jsonl")
  DIRECTORY = Dir.pwd

  # Avoids the json gem, which would conflict with the version in a project's Gemfile.
  def self.quote(text)
    escaped = text.dup.force_encoding('UTF-8').scrub.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }
    "\"#{escaped}\""
  end

  def self.stop(notification)
    File.open(FILE, 'wb') do |file|
      # In the order of definition, since duplicates are numbered and the order of execution may be random.
      notification.examples.sort_by { |example| [example.metadata[:rerun_file_path], example.metadata[:scoped_id].split(':').map(&:to_i)] }.each do |example|
        # A generated description contains a line number or the inspected subject.
        name = example.metadata[:description_args].empty? ? example.example_group.metadata[:full_description] : example.full_description
        path = File.expand_path(example.metadata[:rerun_file_path], DIRECTORY)
        status = STATUSES.fetch(example.execution_result.status)
        file.puts(%({"name":#{quote(name)},"file":#{quote(path)},"status":"#{status}"}))
      end
      file.puts('"end"') unless RSpec.world.wants_to_quit || RSpec.world.non_example_failure
    end
  rescue StandardError
    nil # The report has no end record.
  end

  def self.register
    # An RSpec that an example starts does not report as the project's.
    ENV['SPEC_OPTS'] = ENV.fetch('SPEC_OPTS', '').sub(/ ?--require '[^']*rspec_listener\.rb'/, '')
    # If a file fails to load, RSpec runs no example, and the report stays empty.
    File.write(FILE, '')
    RSpec.configure { |config| config.before(:suite) { config.reporter.register_listener(RalphRSpecListener, :stop) } }
  rescue StandardError
    nil # Without a file there are no per-test results.
  end
end

RalphRSpecListener.register
