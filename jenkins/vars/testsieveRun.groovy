// Selects, runs Robot and records, for one test set or for all. Fails if a test fails.
def call(Map job) {
    if (!attempt(job).passed) {
        error "Tests of ${job.product} failed"
    }
}

// Selects where the tests run: the argument file holds this workspace's paths, and the images
// that lie here are the ones to check.
def attempt(Map job) {
    testsieveSupport.require(job, ['product', 'fallback'])
    String folder = testsieveSupport.freshFolder(job, job.set ? "set-${testsieveSupport.fileName(job.set)}" : 'all')
    String output = "${folder}/output.xml"
    List select = testsieveSupport.selectArguments(job) + (job.set ? ["--set=${job.set}"] : [])
    List variables = ([PRODUCT: job.product] + (job.variables ?: [:])).collect { name, value ->
        "--variable=${name}:${value}"
    }
    def status = null
    try {
        testsieveRecord(product: job.product, rig: job.rig, output: output, report: "${folder}/junit.xml") {
            withEnv([
                testsieveSupport.variable('FOLDER', folder),
                testsieveSupport.listVariable('SELECT', job.everything ? [] : select),
                testsieveSupport.listVariable('ROBOT', job.robotOptions ?: []),
                testsieveSupport.listVariable('FALLBACK', variables + job.fallback),
            ]) {
                status = sh label: 'robot', script: libraryResource('testsieve/run.sh'), returnStatus: true
            }
        }
    } finally {
        testsieveSupport.publish(job, folder)
    }
    return [passed: status == 0 && fileExists(output), ranEverything: fileExists("${folder}/ran-everything")]
}
