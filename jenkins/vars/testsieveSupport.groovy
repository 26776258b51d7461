// What the steps share. Names reach the shell in environment variables, never in a script's text.

def require(Map options, List keys) {
    List missing = keys.findAll { key -> !options[key] }
    if (missing) {
        error "testsieve: give ${missing.join(' and ')}"
    }
}

// An empty value unsets its variable, so nothing is inherited from an outer step.
def variable(String name, value) {
    return "SIEVE_${name}=${value ?: ''}".toString()
}

def listVariable(String name, List words) {
    if (words.any { word -> !word.toString() || word.toString().contains('\n') }) {
        error 'testsieve: an argument is empty or holds a line break'
    }
    return variable(name, words.join('\n'))
}

def selectArguments(Map job) {
    return ["--product=${job.product}"] +
        (job.builds ?: []).collect { file -> "--build=${file}" } +
        (job.variables ?: [:]).collect { name, value -> "--variable=${name}:${value}" } +
        (job.environment ? ["--environment=${job.environment}"] : []) +
        (job.all ? ['--all'] : []) +
        (job.selectOptions ?: [])
}

// Emptied first, because workspaces are reused.
def freshFolder(Map job, String leaf) {
    String product = fileName(job.environment ? "${job.product} ${job.environment}" : job.product)
    String folder = "testsieve-results/${product}/${leaf}"
    dir(folder) {
        deleteDir()
    }
    writeFile file: 'testsieve-results/.gitignore', text: '*\n'
    return folder
}

// Safe in a path and in an Ant pattern. The hash keeps apart names that differ only in punctuation.
def fileName(name) {
    String text = name.toString()
    String plain = text.replaceAll('[^A-Za-z0-9_-]', '_')
    return plain == text ? text : "${plain}.${text.hashCode()}".toString()
}

def publish(Map job, String folder) {
    archiveArtifacts artifacts: "${folder}/**", allowEmptyArchive: true
    if (job.junit) {
        junit testResults: "${folder}/junit.xml", allowEmptyResults: true
    }
}
