{% from "symbols.qml" import symbol %}
<qgis version="3.34" styleCategories="Symbology">
<renderer-v2 type="graduatedSymbol" attr="coalesce(density + 1e-9, -1)" graduatedMethod="GraduatedColor">
<ranges>
  {% for label in grades.labels %}
  <range lower="{{ grades.edges[loop.index0] }}" upper="{{ grades.edges[loop.index] }}" label="{{ label }} {{ grades.unit }}" symbol="{{ loop.index0 }}" render="true"/>
  {% endfor %}
  <range lower="-1" upper="-1" label="no data" symbol="{{ grades.labels | length }}" render="true"/>
</ranges>
<symbols>
  {% for colour in grades.colours.tolist() + [unseen] %}
  {{ symbol(loop.index0, "fill", {"color": colour | hex, "outline_color": "90,90,90,90", "outline_width": 0.1}) }}
  {% endfor %}
</symbols>
</renderer-v2>
</qgis>
