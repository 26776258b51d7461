// Runs a build and records what it used. Fails only if the build fails.
def call(Map options) {
    testsieveSupport.require(options, ['product', 'command'])
    if (options.output) {
        testsieveShell.remove(options.output)
    }
    List words = ['build'] + testsieveSupport.flags(options, ['product', 'component', 'output'])
    def status = testsieveShell.wrapBuild(words, options.command.toString())
    if (status != 0) {
        error "The build of ${options.product} ended with exit code ${status}"
    }
}
