from eigcodec.cli import main

main(prog_name="eigcodec")
