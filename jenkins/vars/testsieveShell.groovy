// Starts programs with `sh` or `bat`. Text reaches a script in environment variables, never in its code.

// Returns the exit code. `file` takes the program's output.
def start(String label, String program, List words, file = null) {
    if (file) {
        // This makes its folder.
        writeFile file: file.toString(), text: ''
    }
    return runScript(label, 'start', [PROGRAM: program, WORDS: joinWords(words), FILE: file ? path(file) : null])
}

def remove(file) {
    if (runScript('Remove an old file', 'remove', [FILE: path(file)]) != 0) {
        error "testsieve: cannot remove the file ${file}"
    }
}

// Returns the command's exit code. `words` are testsieve's, up to the `--`.
def wrapBuild(List words, String command) {
    if (isUnix()) {
        return runScript('testsieve build', 'build', [WORDS: joinWords(words), COMMAND: command])
    }
    String line = command.trim()
    if (line.contains('\n')) {
        error 'testsieve: on Windows, `command` is one line; put several into a batch file'
    }
    List wrapped = words + ['--', 'cmd', '/C', 'type nul >"%TESTSIEVE_STARTED%" & ' + line]
    return runScript('testsieve build', 'build', [WORDS: joinWords(wrapped), COMMAND: line, ID: UUID.randomUUID().toString()])
}

// An empty value unsets its variable, so nothing is inherited from an outer step.
def runScript(String label, String name, Map given) {
    List variables = ['PROGRAM', 'WORDS', 'FILE', 'COMMAND', 'ID'].collect { key ->
        "TESTSIEVE_JENKINS_${key}=${given[key] ?: ''}".toString()
    }
    def status = null
    withEnv(variables) {
        if (isUnix()) {
            status = sh label: label, script: libraryResource("testsieve/${name}.sh"), returnStatus: true
        } else {
            status = bat label: label, script: libraryResource("testsieve/${name}.bat"), returnStatus: true
        }
    }
    return status
}

def joinWords(List words) {
    List texts = words.collect { word -> word.toString() }
    if (texts.any { text -> !text || text.contains('\n') || text.contains('\r') }) {
        error 'testsieve: an argument is empty or holds a line break'
    }
    if (isUnix()) {
        return texts.join('\n')
    }
    String line = texts.collect { text -> quoteForWindows(text) }.join(' ')
    // cmd refuses a line of more than 8191 characters.
    if (line.length() > 7900) {
        error 'testsieve: the arguments are too long for Windows; put those for Robot into an argument file'
    }
    return line
}

// Programs halve the backslashes before a quote. Written as "", a quote stays harmless even if the
// program is a batch file that passes its arguments on.
def quoteForWindows(String text) {
    return '"' + text.replaceAll('(\\\\*)("|\\z)', '$1$1$2$2') + '"'
}

def path(file) {
    String text = file.toString()
    if (isUnix()) {
        return text
    }
    // `del` reads some of these as wildcards.
    if (text.replaceAll('["*?<>|\\p{Cntrl}]', '') != text) {
        error "testsieve: ${text} is no file name on Windows"
    }
    return text.replace('/', '\\')
}
