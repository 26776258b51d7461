// Runs a block that runs Robot, and records the output that the block writes, even if it fails.
def call(Map options, Closure runRobot) {
    testsieveSupport.require(options, ['product', 'output'])
    List variables = [
        testsieveSupport.variable('PRODUCT', options.product),
        testsieveSupport.variable('OUTPUT', options.output),
        testsieveSupport.variable('REPORT', options.report),
        testsieveSupport.variable('SELECTION', options.selection),
        testsieveSupport.variable('RIG', options.rig),
    ]
    withEnv(variables) {
        sh label: 'Remove old results', script: libraryResource('testsieve/forget.sh')
    }
    try {
        runRobot()
    } finally {
        withEnv(variables) {
            sh label: 'testsieve record', script: libraryResource('testsieve/record.sh')
        }
    }
}
