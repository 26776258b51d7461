// Runs a build and records what it used. Fails only if the build fails.
def call(Map options) {
    testsieveSupport.require(options, ['product', 'command'])
    withEnv([
        testsieveSupport.variable('PRODUCT', options.product),
        testsieveSupport.variable('COMPONENT', options.component),
        testsieveSupport.variable('OUTPUT', options.output),
        testsieveSupport.variable('COMMAND', options.command),
    ]) {
        sh label: 'testsieve build', script: libraryResource('testsieve/build.sh')
    }
}
