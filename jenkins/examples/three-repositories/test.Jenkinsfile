// The job of the test repository. It needs the Copy Artifact plugin to fetch the builds.
@Library('testsieve') _

def components = ['application', 'modem']
def excludedTag = [gateway: 'battery', sensor: 'mains']
def commit
def plans = []

withCredentials([string(credentialsId: 'testsieve-token', variable: 'TESTSIEVE_TOKEN')]) {
    node('build') {
        stage('Select') {
            commit = checkout(scm).GIT_COMMIT
            dir('out') { deleteDir() }
            components.each { component ->
                // Images go where their build had them, so that testsieve finds and checks them.
                copyArtifacts projectName: component, filter: 'out/*/*.elf'
                copyArtifacts projectName: component, filter: 'out/*/dep.xml', target: "out/${component}", optional: true
            }
            stash name: 'builds', includes: 'out/**'
            // For jobs that ask by revision, such as curl.sh.
            sh 'testsieve publish || true'
            plans = ['gateway', 'sensor'].collect { product ->
                testsieveSelect(
                    product: product,
                    builds: components.collect { component -> "out/${component}/out/${product}/dep.xml" },
                    fallback: ["--exclude=${excludedTag[product]}", 'tests'],
                    rigs: 2,
                    junit: true,
                )
            }
        }
    }
    stage('Test') {
        def products = [:]
        plans.each { plan ->
            products[plan.job.product] = {
                testsieveStages(plan) { runTests ->
                    retry(count: 2, conditions: [agent(), nonresumable()]) {
                        node("${plan.job.product}-rig") {
                            // The branch may have moved on since the plan was made.
                            checkout scmGit(userRemoteConfigs: scm.userRemoteConfigs, extensions: scm.extensions, branches: [[name: commit]])
                            dir('out') { deleteDir() }
                            unstash 'builds'
                            runTests()
                        }
                    }
                }
            }
        }
        parallel products
    }
}
