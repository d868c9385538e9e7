<qgis version="3.34" styleCategories="Symbology">
<pipe>
<rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="{{ stops[0] }}" classificationMax="{{ stops[-1] }}">
<rastershader><colorrampshader colorRampType="INTERPOLATED" minimumValue="{{ stops[0] }}" maximumValue="{{ stops[-1] }}">
  {% for stop, colour in zip(stops, colours) %}
  <item value="{{ stop }}" color="{{ colour | hex }}" alpha="255" label="{{ '%.3g' % stop }} per m²"/>
  {% endfor %}
</colorrampshader></rastershader>
</rasterrenderer>
</pipe>
</qgis>
