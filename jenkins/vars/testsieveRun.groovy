import groovy.json.JsonSlurper

// Runs what is owed of one test set or of all. Fails if a test fails or cannot run.
def call(Map job) {
    attempt(job, { error "Tests of ${job.product} failed or did not run" })
}

// `onFailure` is called before the results are published, since the agent may be lost by then.
def attempt(Map job, Closure onFailure) {
    testsieveSupport.require(job, ['product', 'fallback'])
    String folder = testsieveSupport.freshFolder(job, job.set ? "set-${testsieveSupport.fileName(job.set)}" : 'all')
    Map outcome = null
    testsieveSupport.withCleanUp({
        outcome = job.everything ? null : runSelected(job, folder, onFailure)
        outcome = outcome ?: runFallback(job, folder, onFailure)
    }, {
        testsieveSupport.publish(job, folder)
        testsieveSupport.describe(job, folder, job.set != null && outcome != null && outcome.passed)
    })
    return outcome
}

// Selects where the tests run, because the images that lie here are the ones to check. Returns null
// if testsieve gave up before it touched the rig.
def runSelected(Map job, String folder, Closure onFailure) {
    List words = testsieveSupport.runArguments(job, folder, testsieveSupport.flags(job, ['set', 'rig']))
    def status = testsieveShell.start('testsieve run', 'testsieve', words)
    String selection = "${folder}/testsieve.json"
    if (!fileExists(selection)) {
        return null
    }
    // From here on, a fallback could hide a failure, or test an image that was never flashed.
    if (status != 0 || !fileExists("${folder}/junit.xml")) {
        echo "testsieve ended with exit code ${status}. Tests that have not passed stay owed."
        onFailure()
        return [passed: false]
    }
    testsieveSupport.showDeferred(job, countDeferred(readFile(file: selection, encoding: 'UTF-8')))
    return [passed: true]
}

def runFallback(Map job, String folder, Closure onFailure) {
    echo 'testsieve gave no selection, so all tests run, without the steps in testsieve.toml'
    if (job.beforeFallback) {
        Closure prepareRig = job.beforeFallback
        prepareRig()
    }
    String output = "${folder}/output.xml"
    // The last option wins, so `robotOptions` can neither move the output nor hide a failure.
    List words = (job.robotOptions ?: []) +
        ['--statusrc', "--outputdir=${folder}", '--output=output.xml', '--notimestampoutputs'] +
        testsieveSupport.variableFlags([PRODUCT: job.product] + (job.variables ?: [:])) + job.fallback
    boolean passed = false
    testsieveRecord(product: job.product, rig: job.rig, output: output, report: "${folder}/junit.xml") {
        passed = testsieveShell.start('robot', 'robot', words) == 0 && fileExists(output)
        if (!passed) {
            onFailure()
        }
    }
    return [passed: passed, ranEverything: true]
}

@NonCPS
def countDeferred(String json) {
    return new JsonSlurper().parseText(json).deferred.size()
}
