"""Catalogues that several tests read."""

POT = r"""# A title.
#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: shop 1\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. For the menu.
#: a.py:1   b.py:2
msgctxt "verb"
msgid " Open\n"
msgstr ""

#~ msgid "old"
#~ msgstr "alt"

#, c-format
msgid "one file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

msgid "Save"
msgstr "Sichern"

#| msgid "Tom"
msgid "Tom & <b>\"Jerry\"</b>"
msgstr ""

msgid "refused"
msgstr ""
"""
XLIFF_1 = """<?xml version="1.0" encoding="UTF-8"?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
  <file source-language="en-US" original="a" datatype="html"><body>
    <!-- A comment. -->
    <trans-unit id="1">
      <source>a <g id="1">b &amp; c</g> <bpt id="2">&lt;i></bpt>d<ept id="2">&lt;/i></ept> \
<ph id="3">%s</ph></source>
      <note>a note</note>
    </trans-unit>
    <trans-unit id="2"><source>Save</source><target state="final">Sichern</target></trans-unit>
    <group translate="no"><trans-unit id="3"><source>Name</source></trans-unit></group>
  </body></file>
</xliff>
"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">
<file id="f"><unit id="1"><segment><source>a <pc id="1">b</pc><ph id="2"/></source></segment>
<segment state="final"><source>Save</source><target>Sichern</target></segment></unit></file></xliff>
"""
