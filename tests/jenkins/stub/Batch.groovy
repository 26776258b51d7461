// Reads the little of cmd's language that the library uses, and starts this machine's programs.
// Anything else is a mistake, and so is text that cmd would take for code.
class Batch {
    Map<String, String> variables
    File folder
    // Takes the words, the variables and a file for the output, and returns the exit code.
    Closure<Integer> launch
    Closure echo

    private boolean expandsLate
    private int errorLevel
    private String jump
    private Integer exit

    int run(String script) {
        for (line in script.readLines()) {
            if (jump) {
                jump = line == ":$jump" ? null : jump
            } else if (exit == null && !(line ==~ /|@echo off|rem .*|:\w+/)) {
                execute(line.replaceAll(/%(\w+)%/) { all, name -> name == 'ERRORLEVEL' ? errorLevel : variables[name] ?: '' })
            }
        }
        assert exit != null : 'the script did not say how it ended'
        exit
    }

    private void execute(String line) {
        def parts
        def is = { pattern -> (parts = line =~ "^$pattern\$").find() }
        if (is(/setlocal EnableDelayedExpansion/)) {
            expandsLate = true
        } else if (is(/if (not )?(?:defined (\w+)|exist "([^"]*)"|"([^"]*)"=="([^"]*)") (.*)/)) {
            def (all, not, name, path, left, right, then) = parts[0]
            boolean holds = name ? variables[name] : path ? exists(late(path)) : left == right
            if (holds != (not != null)) execute(then)
        } else if (is(/set "(\w+)=([^"]*)"/)) {
            variables[parts.group(1)] = late(parts.group(2)).replace('\\', '/')
        } else if (is(/goto (\w+)/)) {
            jump = parts.group(1)
        } else if (is(/exit \/b (\d+)/)) {
            exit = parts.group(1) as int
        } else if (is(/echo ([^&|<>^]*)/)) {
            echo(parts.group(1))
        } else if (is(/del \/f \/q "([^"]*)"/)) {
            assert !late(parts.group(1)).contains('*') && !file(late(parts.group(1))).directory
            file(late(parts.group(1))).delete()
        } else if (is(/cmd \/S \/C "(!\w+!)"/)) {
            errorLevel = launch(['cmd', '/C', late(parts.group(1))], variables, null)
        } else if (is(/(\w+) (!\w+!)(?: >"(!\w+!)")?/)) {
            def (all, program, words, output) = parts[0]
            assert late(words).length() < 8191 : 'The input line is too long.'
            errorLevel = launch([program] + split(late(words)), variables, output ? file(late(output)) : null)
        } else {
            assert false : "cannot read: $line"
        }
    }

    private String late(String text) {
        expandsLate ? text.replaceAll(/!(\w+)!/) { all, name -> variables[name] ?: '' } : text
    }

    private boolean exists(String path) { path.endsWith('\\*') ? file(path[0..-3]).directory : file(path).exists() }

    private File file(String path) { folder.toPath().resolve(path.replace('\\', '/')).toFile() }

    // As Microsoft's C runtime splits a command line.
    private static List<String> split(String line) {
        List<String> words = []
        String word = null
        boolean isQuoted = false
        List<String> tokens = line.findAll(/\\*"|./)
        for (int at = 0; at < tokens.size(); at++) {
            String token = tokens[at]
            if (token == ' ' && !isQuoted) {
                if (word != null) words << word
                word = null
            } else if (!token.endsWith('"')) {
                word = (word ?: '') + token
            } else {
                int backslashes = token.length() - 1
                word = (word ?: '') + '\\' * backslashes.intdiv(2)
                if (backslashes % 2) {
                    word += '"'
                } else if (isQuoted && tokens[at + 1] == '"') {
                    word += tokens[++at]
                } else {
                    isQuoted = !isQuoted
                }
            }
        }
        word == null ? words : words << word
    }
}
