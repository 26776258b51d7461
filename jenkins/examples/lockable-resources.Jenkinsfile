// Several boards hang on the agent `lab`, and jobs share them through the Lockable Resources plugin.
// Each board is a resource with the label gateway-board and the property PORT. testsieve.toml has a
// rig of the same name, and the step that flashes it:
//
//     [rigs.left]
//     variables = { PORT = "/dev/ttyUSB0" }
//
//     [run]
//     rig-set-up = [{ run = 'rigs/flash.sh "$PORT" "$FIRMWARE"' }]
@Library('testsieve') _

def fallback = ['--variable=FIRMWARE:out/gateway/fw.elf', 'tests']
def commit
def plan

withCredentials([string(credentialsId: 'testsieve-token', variable: 'TESTSIEVE_TOKEN')]) {
    node('build') {
        stage('Build') {
            commit = checkout(scm).GIT_COMMIT
            testsieveBuild product: 'gateway', command: 'make PRODUCT=gateway', output: 'out/gateway/dep.xml'
            stash name: 'gateway', includes: 'out/gateway/fw.elf, out/gateway/dep.xml'
            plan = testsieveSelect(product: 'gateway', builds: ['out/gateway/dep.xml'], fallback: fallback, rigs: 2, junit: true)
        }
    }
    stage('Test') {
        testsieveStages(plan) { runTests ->
            retry(count: 2, conditions: [agent(), nonresumable()]) {
                // Locked first, so that waiting for a board holds no executor. Without `quantity`, all are locked.
                lock(label: 'gateway-board', quantity: 1, variable: 'BOARD_NAME') {
                    node('lab') {
                        checkout scmGit(userRemoteConfigs: scm.userRemoteConfigs, extensions: scm.extensions, branches: [[name: commit]])
                        dir('out') { deleteDir() }
                        unstash 'gateway'
                        // The fallback reads no testsieve.toml, so it takes the port from the resource.
                        runTests(
                            rig: env.BOARD_NAME,
                            fallback: ["--variable=PORT:${env.BOARD_NAME0_PORT}"] + fallback,
                            beforeFallback: { sh 'rigs/flash.sh "$BOARD_NAME0_PORT" out/gateway/fw.elf' },
                        )
                    }
                }
            }
        }
    }
}
