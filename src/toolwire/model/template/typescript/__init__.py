"""Tools in TypeScript, for a template that takes them ready-made in the variable `tools_ts_str`.

    declarations    the text, as the code in Kimi K2.5's repository writes it
    renderer        gives it to the template

Where that code cannot declare a schema, the variable stays unset, and the template prints all of the tools as JSON.
"""
