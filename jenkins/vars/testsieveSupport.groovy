// What the steps share.

def require(Map options, List keys) {
    List missing = keys.findAll { key -> !options[key] }
    if (missing) {
        error "testsieve: give ${missing.join(' and ')}"
    }
}

// --name=value for each of these options that is given.
def flags(Map options, List names) {
    return names.findAll { name -> options[name] }.collect { name -> "--${name}=${options[name]}" }
}

def variableFlags(Map variables) {
    return variables.collect { name, value -> "--variable=${name}:${value}" }
}

def runArguments(Map job, String folder, List further) {
    return ['run', "--output-dir=${folder}"] + further +
        flags(job + [agent: env.NODE_NAME], ['product', 'profile', 'environment', 'agent']) +
        (job.builds ?: []).collect { file -> "--build=${file}" } +
        variableFlags(job.variables ?: [:]) +
        (job.all ? ['--all'] : []) +
        (job.selectOptions ?: []) +
        ['--'] + (job.robotOptions ?: []) + ['--output=output.xml']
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

// Puts the summary for a review on the build's page. Of a set that went well, its first line is enough.
def describe(Map job, String folder, boolean isBrief) {
    String file = "${folder}/summary.md"
    if (!fileExists(file)) {
        return
    }
    String summary = readFile(file: file, encoding: 'UTF-8').trim()
    String text = isBrief ? "${summary.readLines()[0]} in ${job.set}".toString() : summary
    // A description is plain text or HTML, as the administrator has chosen, and these read the same in both.
    text = text.replace('**', '').replace('<', '\u2039').replace('>', '\u203a')
    text = text.replaceAll('(?m)^\\[Details\\]\\((.*)\\)\\z', 'Details: $1').replace('\n\n', '\n')
    currentBuild.description = currentBuild.description ? "${currentBuild.description}\n${text}".toString() : text
}

def showDeferred(Map job, count) {
    if (!count) {
        return
    }
    String message = "${count} ${count == 1 ? 'test' : 'tests'} of ${job.product} deferred, and still owed"
    if (job.allowDeferred) {
        catchError(buildResult: 'SUCCESS', stageResult: 'UNSTABLE', message: message, catchInterruptions: false) {
            error 'allowDeferred keeps the result of the build'
        }
    } else {
        unstable message
    }
}

// Like `finally`, but what went wrong first is what is thrown. On a lost agent the clean-up fails
// too, and `retry` must not take a failed test or an abort for that loss.
def withCleanUp(Closure work, Closure cleanUp) {
    try {
        work()
    } catch (Throwable first) {
        try {
            cleanUp()
        } catch (Exception second) {
            echo "The results were not saved: ${second}"
        }
        throw first
    }
    cleanUp()
}
