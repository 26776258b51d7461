// The job of one firmware repository. Its testsieve.toml names the component.
@Library('testsieve') _

// Without this, Jenkins tells the test job that this job does not exist.
properties([copyArtifactPermission('system-tests')])

withCredentials([string(credentialsId: 'testsieve-token', variable: 'TESTSIEVE_TOKEN')]) {
    node('build') {
        checkout scm
        ['gateway', 'sensor'].each { product ->
            stage("Build ${product}") {
                withEnv(["PRODUCT=${product}"]) {
                    testsieveBuild product: product, command: 'make PRODUCT="$PRODUCT"', output: "out/${product}/dep.xml"
                }
            }
        }
        archiveArtifacts artifacts: 'out/*/*.elf, out/*/dep.xml'
    }
}

build job: 'system-tests', wait: false
