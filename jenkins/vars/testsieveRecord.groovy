// Runs a block that runs Robot, and records the output that the block writes, even if it fails.
def call(Map options, Closure runRobot) {
    testsieveSupport.require(options, ['product', 'output'])
    // Workspaces are reused.
    testsieveShell.remove(options.output)
    if (options.report) {
        testsieveShell.remove(options.report)
    }
    testsieveSupport.withCleanUp(runRobot, { record(options) })
}

// Neither the record nor the report can fail the build.
def record(Map options) {
    Map named = options + [rig: options.rig ?: env.TESTSIEVE_RIG ?: env.NODE_NAME]
    List words = ['record'] + testsieveSupport.flags(named, ['product', 'rig', 'selection']) + ['--', options.output]
    // Without an output, this still delivers the failures that were written down while Robot ran.
    def status = testsieveShell.start('testsieve record', 'testsieve', words)
    if (!fileExists(options.output.toString())) {
        echo 'Robot left no output, so there is nothing to record'
        return
    }
    if (status != 0) {
        echo 'testsieve did not record these results'
    }
    if (options.report) {
        writeReport(options.output.toString(), options.report.toString())
    }
}

// Robot's own converter stands in when testsieve cannot.
def writeReport(String output, String report) {
    def status = testsieveShell.start('testsieve junit', 'testsieve', ['junit', '--', output], report)
    if (status != 0 || !readFile(file: report, encoding: 'UTF-8').contains('<testsuites')) {
        testsieveShell.remove(report)
        testsieveShell.start('rebot', 'rebot', ['--nostatusrc', '--log=NONE', '--report=NONE', "--xunit=${report}", output])
    }
}
