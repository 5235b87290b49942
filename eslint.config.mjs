// ESLint's configuration for the HTML report's scripts and their tests.
import js from '@eslint/js';
import globals from 'globals';
import {globSync, readFileSync} from 'node:fs';

const legacyScripts = readFileSync('tests/page/legacy-scripts', 'utf8').match(/^[^#\s]+/gm);

/** Returns the top-level names of the scripts that match `pattern`, which share one scope. */
function readGlobals(pattern) {
    const text = globSync(pattern).map(file => readFileSync(file, 'utf8')).join('\n');
    const declarations = text.matchAll(/^(?:async function|function|const) (\w+)/gm);
    return Object.fromEntries([...declarations].map(([, name]) => [name, 'readonly']));
}

export default [
    {ignores: ['build/', ...legacyScripts]},
    js.configs.recommended,
    {rules: {'eqeqeq': 'error', 'no-shadow': 'error', 'no-var': 'error', 'prefer-const': 'error'}},
    {
        files: ['page/**/*.js', 'tests/page/*.js'],
        languageOptions: {
            sourceType: 'script',
            globals: {...globals.browser, ...readGlobals('page/**/*.js'), Chart: 'readonly'},
        },
        // Another script may be the only user of a top-level name.
        rules: {
            'no-redeclare': ['error', {builtinGlobals: false}],
            'no-unused-vars': ['error', {vars: 'local'}],
        },
    },
    {files: ['tests/page/*.js'], languageOptions: {globals: readGlobals('tests/page/*.js')}},
];
